import { QrCode, RadioTower } from 'lucide-preact';
import type { JSX } from 'preact';
import { go } from '../../app/router';
import { describe } from '../../server/api';
import { useResource } from '../../server/hooks';
import type { Schemas } from '../../server/types';
import { Button } from '../../ui/Button';
import { openDialog } from '../../ui/Dialog';
import { Empty, Loaded } from '../../ui/Empty';
import { time } from '../../ui/format';
import { Badge, Notice } from '../../ui/Notice';
import { Section } from '../../ui/Page';
import { PairDevice } from '../devices/PairDevice';
import { capital, Entry, Facts, Records } from '../parts';
import { Enroll, Leave, RELAY, TrustNotice } from './dialogs';

const TONES = { off: 'neutral', connecting: 'neutral', connected: 'success', failing: 'danger' } as const;

function Tunnel({ relay, reload }: { relay: Schemas['Relay']; reload: () => void }): JSX.Element {
  const host = relay.host ?? relay.address ?? 'Relay';
  const pair = (): void => openDialog((close) => <PairDevice relayed close={close} done={() => go('server', 'devices')} />);
  const leave = (): void => openDialog((close) => <Leave host={host} close={close} done={reload} />);
  return (
    <Records label="Relay">
      <Entry
        icon={RadioTower} name={host} badges={<Badge tone={TONES[relay.state]}>{capital(relay.state)}</Badge>}
        about={relay.source === 'settings' ? 'Set in muster.conf, and changed there.' : 'Where phones reach this server.'}
        actions={(
          <>
            <Button small icon={QrCode} onClick={pair}>Pair a device</Button>
            {relay.source === 'enrollment' && <Button small kind="danger" onClick={leave}>Leave</Button>}
          </>
        )}
      >
        {relay.problem && <Notice tone={relay.state === 'failing' ? 'danger' : 'warning'}>{describe(relay.problem)}</Notice>}
        <Facts of={{
          Relay: relay.controlUrl,
          Tunnel: relay.url,
          Since: relay.connectedAt && time(relay.connectedAt),
          'Token expires': relay.tokenExpiresAt && time(relay.tokenExpiresAt),
        }}
        />
      </Entry>
    </Records>
  );
}

export function Relay(): JSX.Element {
  const relay = useResource<Schemas['Relay']>(RELAY, { everyMs: 1000 });
  const enroll = (): void => openDialog((close) => <Enroll close={close} done={relay.reload} />);
  return (
    <Section title="Relay" about="Lets phones reach this server from anywhere, with no open port.">
      <Loaded from={relay}>
        {(data) => (data.state !== 'off' ? <><Tunnel relay={data} reload={relay.reload} /><TrustNotice /></> : (
          <Empty icon={RadioTower} title="This server uses no relay" action={<Button kind="primary" onClick={enroll}>Enroll</Button>}>
            Phones reach it only on its own network. A relay carries their traffic from elsewhere, and can read it.
          </Empty>
        ))}
      </Loaded>
    </Section>
  );
}
