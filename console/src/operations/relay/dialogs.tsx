import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { api, query } from '../../server/api';
import { FormDialog } from '../../ui/Dialog';
import { Field, type Values } from '../../ui/Field';
import { Notice } from '../../ui/Notice';
import { Choice, given, MoreOptions, SecretField, VERBATIM } from '../parts';

export const RELAY = '/api/v1/relay';

interface Props {
  close: () => void;
  done: () => void;
}

export function TrustNotice(): JSX.Element {
  return <Notice tone="warning">The relay can read all the traffic that it carries, messages and tokens included. Use only one that you run or trust.</Notice>;
}

export function Enroll({ close, done }: Props): JSX.Element {
  const enroll = (values: Values): Promise<void> => {
    const url = given(values.controlUrl) ?? '';
    return api.put(RELAY, {
      controlUrl: url.includes('://') ? url : `https://${url}`, address: given(values.address), token: given(values.token), url: given(values.url),
    }).then(done);
  };
  return (
    <FormDialog title="Enroll at a relay" submit="Enroll" onClose={close} onSubmit={enroll}>
      <TrustNotice />
      <Field label="Relay’s URL"><input name="controlUrl" required placeholder="https://relay.example.org" {...VERBATIM} /></Field>
      <Field label="Address" hint="One word, which becomes this server’s name there."><input name="address" required placeholder="home" {...VERBATIM} /></Field>
      <SecretField label="Organization’s token" name="token" hint="From whoever runs the relay." />
      <MoreOptions>
        <Field label="Tunnel’s URL" hint="Where the tunnel goes, if not to the new address."><input name="url" {...VERBATIM} /></Field>
      </MoreOptions>
    </FormDialog>
  );
}

export function Leave({ host, close, done }: Props & { host: string }): JSX.Element {
  const [retire, setRetire] = useState(false);
  return (
    <FormDialog
      title="Leave the relay?" submit={retire ? 'Retire for good' : 'Disconnect'} danger={retire} onClose={close}
      onSubmit={() => api.delete(RELAY + query({ keepAddress: retire ? null : true })).then(done)}
    >
      <Choice
        type="radio" name="how" label="Only disconnect" checked={!retire} onChange={() => setRetire(false)}
        hint="Enrolling again brings back the address and its devices."
      />
      <Choice
        type="radio" name="how" label="Leave, and retire the address for good" checked={retire} onChange={() => setRetire(true)}
        hint={`Nobody can have ${host} again, not even you. Its devices are revoked.`}
      />
    </FormDialog>
  );
}
