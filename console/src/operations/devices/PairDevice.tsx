import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { api } from '../../server/api';
import { useResource } from '../../server/hooks';
import type { Schemas } from '../../server/types';
import { Button } from '../../ui/Button';
import { Dialog, FormDialog, openDialog } from '../../ui/Dialog';
import { Field, type Values } from '../../ui/Field';
import { Notice } from '../../ui/Notice';
import { Choice, given, VERBATIM } from '../parts';
import { Qr } from './Qr';

type Paired = Omit<Schemas['PairedDevice'], 'pairing'> & { pairing: { host: string; chatPort?: number } };

export const DEVICES = '/api/v1/devices';
const OTHER_HOSTS_SHOWN = 4;

/** The server only guesses which of its addresses a phone can reach. */
function doubtOf({ via, hosts, pairing: { host } }: Paired, guessed: boolean): string | undefined {
  if (via === 'relay') return host.includes(':') ? 'The Dash app takes no port in a relay’s address. Serve the relay on 443.' : undefined;
  if (!guessed) return undefined;
  if (/^(127\.|\[?::1\]?$|localhost$)/.test(host)) return 'Only the server itself can reach this address. Check lan.address in muster.conf.';
  const others = hosts.slice(1, 1 + OTHER_HOSTS_SHOWN).join(', ');
  return others && `This server is also ${others}. To use one of those, revoke the device and pair it with that address.`;
}

function Code({ device, guessed, close }: { device: Paired; guessed: boolean; close: () => void }): JSX.Element {
  const { host, chatPort } = device.pairing;
  const doubt = doubtOf(device, guessed);
  return (
    <Dialog title={`Pair ${device.name}`} onClose={close}>
      <p>Scan this with the Dash app, which will connect to <code>{chatPort ? `${host}:${chatPort}` : host}</code>.</p>
      <Qr text={JSON.stringify(device.pairing)} label="Pairing code" />
      {doubt && <Notice tone="warning">{doubt}</Notice>}
      <p class="muted small">The code holds the device’s token, so show it to nobody else. It is not shown again.</p>
      <div class="actions"><Button kind="primary" onClick={close}>Done</Button></div>
    </Dialog>
  );
}

export function PairDevice({ relayed = false, close, done }: { relayed?: boolean; close: () => void; done: () => void }): JSX.Element {
  const [relay, setRelay] = useState(relayed);
  const noRelay = useResource<Schemas['Relay']>('/api/v1/relay').data?.state === 'off';
  const pair = async (values: Values): Promise<void> => {
    const host = given(values.host);
    const device = await api.post<Paired>(DEVICES, { name: given(values.name), host, relay });
    done();
    openDialog((leave) => <Code device={device} guessed={!host} close={leave} />);
  };

  return (
    <FormDialog title="Pair a device" submit="Show the code" onClose={close} onSubmit={pair}>
      <Field label="Name"><input name="name" required maxLength={64} placeholder="my-phone" {...VERBATIM} /></Field>
      <fieldset class="record-choices">
        <legend>It connects</legend>
        <Choice type="radio" name="via" label="On this network" hint="This opens the server’s LAN port." checked={!relay} onChange={() => setRelay(false)} />
        <Choice
          type="radio" name="via" label="Through the relay" checked={relay} disabled={noRelay} onChange={() => setRelay(true)}
          hint={noRelay ? 'Enroll at a relay first, on the Relay page.' : 'From anywhere. The relay can read the traffic.'}
        />
      </fieldset>
      {!relay && <Field label="Server’s address" hint="As the device reaches it. Leave it empty to have it found."><input name="host" {...VERBATIM} /></Field>}
    </FormDialog>
  );
}
