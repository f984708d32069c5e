import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { api, path } from '../../server/api';
import { useResource } from '../../server/hooks';
import type { Schemas } from '../../server/types';
import { Button } from '../../ui/Button';
import { Dialog, FormDialog, openDialog } from '../../ui/Dialog';
import { Field, type Values } from '../../ui/Field';
import { Notice } from '../../ui/Notice';
import { CREDENTIALS, removeCredentials, storeCredential } from '../credentials';
import { AgentField, Choice, Facts, given, MoreOptions, SecretField, VERBATIM } from '../parts';
import { credentialOf, PLATFORMS, type ChannelConfig } from './platforms';

function randomHex(): string {
  return [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, '0')).join('');
}

/** The secrets must be stored first, and are taken back if no channel comes of them. */
async function create(name: string, adapter: string, values: Values): Promise<void> {
  const [channels, before] = await Promise.all([api.get<ChannelConfig[]>('/channels'), api.get<string[]>(CREDENTIALS)]);
  if (channels.some((each) => each.name === name)) throw new Error(`a channel named ${name} already exists`);
  const secrets = PLATFORMS[adapter]?.secrets ?? [];
  try {
    for (const secret of secrets) await storeCredential(credentialOf(name, secret), values[secret]);
    await api.post('/channels', {
      name,
      adapter,
      routing: [{ condition: { type: 'default' }, agentId: values.agentId }],
      phoneNumberId: given(values.phoneNumberId),
      apiBaseUrl: given(values.apiBaseUrl),
      public: values.public !== undefined,
    });
  } catch (error) {
    await removeCredentials(secrets.map((secret) => credentialOf(name, secret)).filter((key) => !before.includes(key))).catch(() => null);
    throw error;
  }
}

function Webhook({ name, token, close }: { name: string; token: string; close: () => void }): JSX.Element {
  const status = useResource<Schemas['Status']>('/api/v1/status').data;
  return (
    <Dialog title="Connect the webhook" onClose={close}>
      <p>In your Meta app’s WhatsApp settings, give this path at your server’s public HTTPS address, and subscribe to <code>messages</code>.</p>
      <Facts of={{ Path: <code>{path`/webhooks/${name}`}</code>, 'Verify token': <code>{token}</code>, Listener: status?.webhook }} />
      {status && !status.webhook && <Notice tone="warning">The webhook port is closed. Open it in muster.conf; muster-channels(7) has the steps.</Notice>}
      <p class="muted small">The verify token is not shown again.</p>
      <div class="actions"><Button kind="primary" onClick={close}>Done</Button></div>
    </Dialog>
  );
}

export function AddChannel({ close, done }: { close: () => void; done: () => void }): JSX.Element {
  const [adapter, setAdapter] = useState('telegram');
  const add = async (values: Values): Promise<void> => {
    const name = given(values.name) ?? '';
    const token = randomHex();
    await create(name, adapter, { ...values, 'verify-token': token });
    done();
    if (adapter === 'whatsapp') openDialog((leave) => <Webhook name={name} token={token} close={leave} />);
  };

  return (
    <FormDialog title="Add a channel" submit="Add channel" onClose={close} onSubmit={add}>
      <Field label="Platform">
        <select value={adapter} onChange={({ currentTarget }) => setAdapter(currentTarget.value)}>
          {Object.entries(PLATFORMS).map(([name, platform]) => <option key={name} value={name}>{platform?.title}</option>)}
        </select>
      </Field>
      <Field label="Name"><input name="name" required placeholder="home" {...VERBATIM} /></Field>
      <AgentField label="Answered by" />
      {adapter === 'telegram' ? <SecretField label="Bot token" name="token" hint="Send /newbot to @BotFather, who gives one." /> : (
        <>
          <Field label="Phone number ID" hint="From your Meta app. A personal account cannot be linked.">
            <input name="phoneNumberId" required inputMode="numeric" {...VERBATIM} />
          </Field>
          <SecretField label="Access token" name="token" hint="A system user’s permanent token." />
          <SecretField label="App secret" name="app-secret" />
        </>
      )}
      <MoreOptions>
        <Choice type="checkbox" name="public" label="Answer anyone" hint="Otherwise a stranger gets a code, for you to accept." />
        <Field label="API address" hint="In place of the platform’s own."><input name="apiBaseUrl" {...VERBATIM} /></Field>
      </MoreOptions>
    </FormDialog>
  );
}
