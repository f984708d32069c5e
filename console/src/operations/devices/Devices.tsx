import { QrCode, Smartphone } from 'lucide-preact';
import type { JSX } from 'preact';
import { api, describe, path } from '../../server/api';
import { useResource } from '../../server/hooks';
import type { Schemas } from '../../server/types';
import { Button } from '../../ui/Button';
import { confirm, openDialog } from '../../ui/Dialog';
import { Empty, Loaded } from '../../ui/Empty';
import { Badge } from '../../ui/Notice';
import { Section } from '../../ui/Page';
import { toast } from '../../ui/toast';
import { Entry, Records, When } from '../parts';
import { DEVICES, PairDevice } from './PairDevice';

export function Devices(): JSX.Element {
  const devices = useResource<Schemas['Devices']>(DEVICES, { everyMs: 3000 });
  const pair = (): void => openDialog((close) => <PairDevice close={close} done={devices.reload} />);
  const revoke = (name: string): void => confirm(`Revoke ${name}?`, 'Its token is void at once, and its connections are closed.', 'Revoke', async () => {
    const { warning } = await api.delete<Schemas['Revocation']>(path`/api/v1/devices/${name}`);
    if (warning) toast(describe(warning), 'danger');
    devices.reload();
  });

  return (
    <Section
      title="Devices" about="Phones with the Dash app. Each has a token of its own."
      actions={<Button kind="primary" icon={QrCode} onClick={pair}>Pair a device</Button>}
    >
      <Loaded from={devices}>
        {({ items }) => (items.length === 0 ? <Empty icon={Smartphone} title="No device is paired">Pair a phone by scanning a code, and chat from it.</Empty> : (
          <Records label="Devices">
            {items.map(({ name, via, pairedAt, lastSeenAt }) => (
              <Entry
                key={name} icon={Smartphone} name={name} badges={<Badge>{via === 'lan' ? 'LAN' : 'Relay'}</Badge>}
                about={<>Paired <When at={pairedAt} /> · {lastSeenAt ? <>last seen <When at={lastSeenAt} /></> : 'not seen yet'}</>}
                actions={<Button small aria-label={`Revoke ${name}`} onClick={() => revoke(name)}>Revoke</Button>}
              />
            ))}
          </Records>
        ))}
      </Loaded>
    </Section>
  );
}
