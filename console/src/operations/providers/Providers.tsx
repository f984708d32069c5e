import { Cpu, KeyRound, Plus, Trash2 } from 'lucide-preact';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { api, describe, path } from '../../server/api';
import { useAction, useResource } from '../../server/hooks';
import type { Schemas } from '../../server/types';
import { ProviderForm } from '../../start/ProviderForm';
import { Button } from '../../ui/Button';
import { confirm, Dialog, openDialog } from '../../ui/Dialog';
import { Empty, Loaded } from '../../ui/Empty';
import { Menu } from '../../ui/Menu';
import { Badge, Notice } from '../../ui/Notice';
import { Section } from '../../ui/Page';
import { CREDENTIALS, removeCredentials } from '../credentials';
import { Entry, Records } from '../parts';
import { askValue, Credentials } from './Credentials';

type Provider = Schemas['Provider'];
type Check = Schemas['Check'];

const isKeyOf = ({ name }: Provider, key: string): boolean => key.startsWith(`${name}-api-key:`);

function failureOf({ status, finding }: Check): string {
  if (status === 401 || status === 403) return `It refused the key (HTTP ${status}).`;
  return status ? `It answered with HTTP ${status}. Check its address.` : describe(finding ?? 'it did not answer');
}

function ProviderEntry({ provider, keys, reload }: { provider: Provider; keys: string[]; reload: () => void }): JSX.Element {
  const { name, baseUrl, hasKey, keyless, predefined } = provider;
  const [check, setCheck] = useState<Check>();
  const checking = useAction();
  const changed = (): void => {
    setCheck(undefined);
    reload();
  };
  const runCheck = (): void => {
    setCheck(undefined);
    void checking.run(async () => setCheck(await api.get<Check>(path`/api/v1/checks/providers/${name}`)));
  };
  const remove = async (): Promise<void> => {
    // The keys go first, or a predefined provider that this one hid would be sent them.
    await removeCredentials(keys);
    if (!predefined) await api.delete(path`/api/v1/providers/${name}`);
    changed();
  };
  const usual = `${name}-api-key:default`;
  const used = keys.includes(usual) ? usual : keys[0] ?? usual;

  return (
    <Entry
      icon={Cpu} name={name} about={baseUrl}
      badges={(
        <>
          {hasKey || keyless ? <Badge>{hasKey ? 'Key stored' : 'Needs no key'}</Badge> : <Badge tone="warning">No key</Badge>}
          <span role="status">{check?.ok && <Badge tone="success">Works</Badge>}</span>
        </>
      )}
      actions={(
        <>
          {(hasKey || keyless) && <Button small disabled={checking.busy} onClick={runCheck}>{checking.busy ? 'Checking…' : 'Check'}</Button>}
          <Menu
            label={`More for ${name}`}
            items={[
              { label: hasKey ? 'Replace the key' : 'Set a key', icon: KeyRound, run: () => askValue(`Key for ${name}`, used, changed) },
              (!predefined || hasKey) && {
                label: 'Remove', icon: Trash2, danger: true,
                run: () => confirm(`Remove ${name}?`, 'Its keys are deleted, and agents can no longer call its models with them.', 'Remove', remove),
              },
            ]}
          />
        </>
      )}
    >
      {check?.ok === false && <Notice tone="danger">{failureOf(check)}</Notice>}
      {checking.error && <Notice tone="danger">{checking.error}</Notice>}
    </Entry>
  );
}

export function Providers(): JSX.Element {
  const providers = useResource<Provider[]>('/api/v1/providers');
  const keys = useResource<string[]>(CREDENTIALS);
  const reload = (): void => {
    providers.reload();
    keys.reload();
  };
  const add = (): void => openDialog((close) => {
    // The form may have stored something even if it is left unfinished.
    const leave = (): void => {
      close();
      reload();
    };
    return <Dialog title="Add a provider" onClose={leave}><ProviderForm onDone={leave} /></Dialog>;
  });
  const inUse = providers.data?.filter(({ name, predefined, hasKey, keyless }) => !predefined || hasKey || (keyless && name !== 'demo')) ?? [];

  return (
    <>
      <Section
        title="Providers" about="The services that run your agents’ models."
        actions={<Button kind="primary" icon={Plus} onClick={add}>Add provider</Button>}
      >
        <Loaded from={providers}>
          {() => (inUse.length === 0 ? <Empty icon={Cpu} title="No provider yet">Add one with its key, and agents can use its models.</Empty> : (
            <Records label="Providers">
              {keys.data && inUse.map((each) => (
                <ProviderEntry key={each.name} provider={each} keys={keys.data?.filter((key) => isKeyOf(each, key)) ?? []} reload={reload} />
              ))}
            </Records>
          ))}
        </Loaded>
      </Section>
      <Loaded from={keys}>
        {(all) => providers.data && (
          <Credentials
            keys={all.filter((key) => !inUse.some(({ name }) => key === `${name}-api-key:default`))}
            taken={all} providers={providers.data.map(({ name }) => name)} reload={reload}
          />
        )}
      </Loaded>
    </>
  );
}
