import { KeyRound, Pencil, Plus, Trash2 } from 'lucide-preact';
import type { JSX } from 'preact';
import { Button } from '../../ui/Button';
import { confirm, FormDialog, openDialog } from '../../ui/Dialog';
import { Field, type Values } from '../../ui/Field';
import { Menu } from '../../ui/Menu';
import { Section } from '../../ui/Page';
import { toast } from '../../ui/toast';
import { removeCredentials, storeCredential } from '../credentials';
import { Entry, given, Records, SecretField, VERBATIM } from '../parts';

const UNSEEN = 'It is never shown again.';

export function askValue(title: string, key: string, done: () => void): void {
  const store = async ({ value }: Values): Promise<void> => {
    await storeCredential(key, value);
    toast('Stored.');
    done();
  };
  openDialog((close) => (
    <FormDialog title={title} submit="Store" onClose={close} onSubmit={store}><SecretField label="Value" name="value" hint={UNSEEN} /></FormDialog>
  ));
}

function purposeOf(key: string): string | undefined {
  const channel = /^channel:(.+):[a-z-]+$/.exec(key)?.[1];
  const provider = /^(.+)-api-key:/.exec(key)?.[1];
  return channel ? `For the channel ${channel}` : provider && `A key for ${provider}`;
}

interface Props {
  keys: string[];
  /** Every stored name, also those that are not listed. */
  taken: string[];
  providers: string[];
  reload: () => void;
}

export function Credentials({ keys, taken, providers, reload }: Props): JSX.Element {
  const store = async (values: Values): Promise<void> => {
    const key = given(values.key) ?? '';
    if (providers.includes(key)) throw new Error(`that is a provider; give it a key with “Add provider”`);
    if (taken.includes(key)) throw new Error('a credential has that name already; replace its value from its menu');
    await storeCredential(key, values.value);
    reload();
  };
  const add = (): void => openDialog((close) => (
    <FormDialog title="Add a credential" submit="Store" onClose={close} onSubmit={store}>
      <Field label="Name"><input name="key" required placeholder="GITHUB_TOKEN" {...VERBATIM} /></Field>
      <SecretField label="Value" name="value" hint={UNSEEN} />
    </FormDialog>
  ));
  const remove = (key: string): void =>
    confirm(`Remove ${key}?`, 'Its value is deleted, and whatever uses it stops working.', 'Remove', () => removeCredentials([key]).then(reload));

  return (
    <Section
      title="Other credentials" about="Secrets for channels, MCP servers and tools. Their values are never shown."
      actions={<Button icon={Plus} onClick={add}>Add credential</Button>}
    >
      {keys.length === 0 ? <p class="card muted">None is stored.</p> : (
        <Records label="Other credentials">
          {keys.map((key) => (
            <Entry
              key={key} icon={KeyRound} name={key} about={purposeOf(key)}
              actions={(
                <Menu
                  label={`More for ${key}`}
                  items={[
                    { label: 'Replace the value', icon: Pencil, run: () => askValue(`Replace ${key}`, key, reload) },
                    { label: 'Remove', icon: Trash2, danger: true, run: () => remove(key) },
                  ]}
                />
              )}
            />
          ))}
        </Records>
      )}
    </Section>
  );
}
