// Chooses one of the providers' models, or takes a name that no list has.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { useModels } from './models';

interface Props {
  /** "" is the empty choice. */
  value: string;
  onChange: (model: string) => void;
  /** The label of the empty choice. Without it, a model must be chosen. */
  empty?: string;
  /** Offers only what this engine can use. */
  engine?: string;
  id?: string;
  name?: string;
  class?: string;
  disabled?: boolean;
  'aria-label'?: string;
  'aria-describedby'?: string;
}

const OTHER = ' other';

export function ModelSelect({ value, onChange, empty, engine, ...rest }: Props): JSX.Element {
  const { models, errors } = useModels(engine);
  const [typing, setTyping] = useState(false);
  const providers = [...new Set(models.map(({ provider }) => provider))];

  if (typing) {
    const finish = (text: string): void => {
      setTyping(false);
      if (text.trim()) onChange(text.trim());
    };
    return (
      <input
        {...rest} ref={(input) => input?.focus()} placeholder="provider/model" spellcheck={false} autocomplete="off" maxLength={256}
        onBlur={({ currentTarget }) => finish(currentTarget.value)}
        onKeyDown={(event) => {
          if (event.key !== 'Enter' && event.key !== 'Escape') return;
          const { currentTarget: input } = event;
          const { parentElement } = input;
          event.preventDefault();
          if (event.key === 'Escape') input.value = '';
          input.blur();
          requestAnimationFrame(() => parentElement?.querySelector<HTMLElement>('[data-models]')?.focus());
        }}
      />
    );
  }
  return (
    <select
      {...rest} data-models value={value} required={empty === undefined}
      onChange={({ currentTarget }) => (currentTarget.value === OTHER ? setTyping(true) : onChange(currentTarget.value))}
    >
      {(empty !== undefined || !value) && <option value="">{empty ?? 'Choose a model'}</option>}
      {value && !models.some((model) => model.value === value) && <option value={value}>{value}</option>}
      {providers.map((provider) => (
        <optgroup key={provider} label={provider}>
          {models.filter((model) => model.provider === provider).map((model) => (
            <option key={model.value} value={model.value}>{model.label}</option>
          ))}
        </optgroup>
      ))}
      {Object.keys(errors).map((provider) => <option key={provider} disabled>{provider} gave no list</option>)}
      <option value={OTHER}>Another model…</option>
    </select>
  );
}
