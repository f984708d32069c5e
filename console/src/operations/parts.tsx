// What the Server pages have in common.
import type { LucideIcon } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';
import { agents } from '../server/live';
import { Field } from '../ui/Field';
import { ago, time } from '../ui/format';
import './parts.css';

/** For a field that takes a name, an address or a command. */
export const VERBATIM = { autocomplete: 'off', autocapitalize: 'off', spellcheck: false } as const;

export function Records({ label, children }: { label: string; children: ComponentChildren }): JSX.Element {
  return <ul class="records" aria-label={label}>{children}</ul>;
}

interface EntryProps {
  icon: LucideIcon;
  name: string;
  badges?: ComponentChildren;
  about?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

/** One of Records. */
export function Entry({ icon: Icon, name, badges, about, actions, children }: EntryProps): JSX.Element {
  return (
    <li class="record">
      <div class="record-head">
        <Icon size={17} aria-hidden />
        <div class="record-name">
          <div class="row wrap"><h3>{name}</h3>{badges}</div>
          {about && <p class="muted small">{about}</p>}
        </div>
        <div class="row">{actions}</div>
      </div>
      <div class="record-body">{children}</div>
    </li>
  );
}

export function Figures({ of }: { of: Record<string, ComponentChildren> }): JSX.Element {
  return (
    <dl class="figures">
      {Object.entries(of).map(([label, value]) => <div key={label}><dt class="muted small">{label}</dt><dd>{value}</dd></div>)}
    </dl>
  );
}

/** What has no value is left out. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }): JSX.Element {
  return (
    <dl class="facts">
      {Object.entries(of).map(([label, value]) => value && <div key={label}><dt class="muted">{label}</dt><dd>{value}</dd></div>)}
    </dl>
  );
}

export function When({ at }: { at: string }): JSX.Element {
  return <time dateTime={at} title={time(at)}>{ago(at)}</time>;
}

export function AgentField({ label }: { label: string }): JSX.Element {
  return (
    <Field label={label} hint={agents.value.length === 0 && 'Create an agent first, on the Team page.'}>
      <select name="agentId" required>{agents.value.map(({ id, name }) => <option key={id} value={id}>{name}</option>)}</select>
    </Field>
  );
}

export function SecretField({ label, name, hint }: { label: string; name: string; hint?: string }): JSX.Element {
  return <Field label={label} hint={hint}><input name={name} type="password" required autocomplete="off" /></Field>;
}

export function Choice({ label, hint, ...input }: {
  label: string; hint?: string; type: 'radio' | 'checkbox'; name: string; value?: string;
  checked?: boolean; defaultChecked?: boolean; disabled?: boolean; onChange?: () => void;
}): JSX.Element {
  return (
    <label class="record-choice">
      <input {...input} />
      <span>{label}{hint && <span class="muted small">{hint}</span>}</span>
    </label>
  );
}

export function MoreOptions({ children }: { children: ComponentChildren }): JSX.Element {
  return <details class="record-more"><summary>More options</summary><div class="stack">{children}</div></details>;
}

/** A form's text, trimmed, or undefined if that leaves nothing. */
export function given(value: string | undefined): string | undefined {
  return value?.trim() || undefined;
}

export function plural(number: number, noun: string): string {
  return `${number.toLocaleString()} ${noun}${number === 1 ? '' : 's'}`;
}

export function capital(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1);
}
