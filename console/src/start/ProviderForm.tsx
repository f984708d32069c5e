import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { useAction, useResource } from '../server/hooks';
import { Button } from '../ui/Button';
import { Loaded } from '../ui/Empty';
import { Field, valuesOf } from '../ui/Field';
import { Notice } from '../ui/Notice';
import { Choices } from './Choices';
import { CheckFailure, connect, type Provider } from './providers';

const ANOTHER = ' another';
const KNOWN = new Map([
  ['anthropic', { title: 'Anthropic', note: 'Claude', keys: 'console.anthropic.com' }],
  ['openai', { title: 'OpenAI', note: 'GPT', keys: 'platform.openai.com' }],
  ['google', { title: 'Google', note: 'Gemini', keys: 'aistudio.google.com' }],
  ['openrouter', { title: 'OpenRouter', note: 'Many models, one key', keys: 'openrouter.ai' }],
  ['ollama', { title: 'Ollama', note: 'Local, with no key', keys: '' }],
]);
const APIS: Record<Provider['api'], string> = {
  'openai-chat': 'OpenAI Chat Completions', 'openai-responses': 'OpenAI Responses', anthropic: 'Anthropic', gemini: 'Gemini',
};

interface Props {
  /** Gets the name of the provider, once it can be used. */
  onDone: (provider: string) => void;
}

function AddressFields(): JSX.Element {
  const [format, setFormat] = useState('openai-chat');
  const versioned = format.startsWith('openai');
  return (
    <>
      <div class="field-pair">
        <Field label="Name"><input name="name" required maxLength={64} placeholder="deepseek" autocomplete="off" /></Field>
        <Field label="API">
          <select name="api" value={format} onChange={({ currentTarget }) => setFormat(currentTarget.value)}>
            {Object.entries(APIS).map(([value, title]) => <option key={value} value={value}>{title}</option>)}
          </select>
        </Field>
      </div>
      <Field label="Address" hint={versioned ? 'With its /v1.' : 'Without a /v1.'}>
        <input name="baseUrl" type="url" required placeholder={`https://api.example.com${versioned ? '/v1' : ''}`} />
      </Field>
    </>
  );
}

function KeyField({ provider }: { provider: Provider | undefined }): JSX.Element {
  const site = provider?.predefined && KNOWN.get(provider.name)?.keys;
  let hint = `${site ? `Get one at ${site}. ` : ''}It stays on your server, and agents never see it.`;
  if (!provider) hint = 'Leave it empty if the service needs none.';
  else if (provider.hasKey) hint = 'A key is stored. Leave this empty to keep it; a new one replaces it.';
  return (
    <Field label="API key" hint={hint}>
      <input name="key" type="password" autocomplete="off" required={provider?.hasKey === false} />
    </Field>
  );
}

/** provider is undefined for a new one. */
function Details({ provider, taken, onDone }: Props & { provider: Provider | undefined; taken: string[] }): JSX.Element {
  const action = useAction();
  const [doubted, setDoubted] = useState(false);
  const demo = provider?.baseUrl === 'builtin:demo';

  const submit = (form: HTMLFormElement, checked: boolean): void => {
    const { name: typed = '', api, baseUrl = '', key = '' } = valuesOf(form);
    const name = provider?.name ?? typed.trim();
    setDoubted(false);
    void action.run(async () => {
      // The server would replace it, and send its key to the new address.
      if (!provider && taken.includes(name)) throw new Error(`there is already a provider named ${name}`);
      const address = provider ? undefined : { api: api as Provider['api'], baseUrl: baseUrl.trim() };
      await connect({ name, address, key: key.trim(), hadKey: provider?.hasKey ?? false }, checked).catch((error: unknown) => {
        setDoubted(error instanceof CheckFailure);
        throw error;
      });
      onDone(name);
    });
  };

  return (
    <form
      class="stack"
      onSubmit={(event) => {
        event.preventDefault();
        submit(event.currentTarget, !demo);
      }}
    >
      {!provider && <AddressFields />}
      {!provider?.keyless && <KeyField provider={provider} />}
      {provider?.keyless && (
        <p class="muted">
          {demo ? 'The demo is a fixed script, not a model. Its tool calls are real.' : `It is expected at ${provider.baseUrl}.`}
        </p>
      )}
      {action.error && <Notice tone="danger">{action.error}</Notice>}
      <div class="actions">
        {doubted && (
          <Button onClick={({ currentTarget: { form } }) => form?.reportValidity() && submit(form, false)}>Use it anyway</Button>
        )}
        <Button type="submit" kind="primary" disabled={action.busy}>
          {demo ? 'Continue' : action.busy ? 'Checking…' : 'Check and continue'}
        </Button>
      </div>
    </form>
  );
}

function Chooser({ providers, onDone }: Props & { providers: Provider[] }): JSX.Element {
  const [chosen, setChosen] = useState(providers.find(({ hasKey }) => hasKey)?.name ?? 'anthropic');
  const names = providers.map(({ name }) => name);
  const named = (name: string): Provider | undefined => providers.find((each) => each.name === name);
  const listed = [...new Set([...KNOWN.keys(), ...names])].filter((name) => name !== 'demo' && names.includes(name));
  const options = [
    ...listed.map((name) => ({
      value: name,
      title: KNOWN.get(name)?.title ?? name,
      note: named(name)?.hasKey ? 'Has a key' : KNOWN.get(name)?.note ?? 'Added by you',
    })),
    { value: ANOTHER, title: 'Another', note: 'By its API and address' },
    { value: 'demo', title: 'Demo', note: 'Try it with no key' },
  ];
  return (
    <div class="stack">
      <Choices label="Provider" value={chosen} options={options} onChange={setChosen} />
      <Details key={chosen} provider={named(chosen)} taken={names} onDone={onDone} />
    </div>
  );
}

export function ProviderForm({ onDone }: Props): JSX.Element {
  const providers = useResource<Provider[]>('/api/v1/providers');
  return <Loaded from={providers}>{(found) => <Chooser providers={found} onDone={onDone} />}</Loaded>;
}
