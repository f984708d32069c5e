import { cloneElement, type ComponentChildren, type JSX, type VNode } from 'preact';
import { useId } from 'preact/hooks';

interface Props {
  label: string;
  hint?: ComponentChildren;
  /** One input, select or textarea. */
  children: VNode;
}

export function Field({ label, hint, children }: Props): JSX.Element {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {cloneElement(children, { id, 'aria-describedby': hint ? `${id}-hint` : undefined })}
      {hint && <p id={`${id}-hint`} class="muted small">{hint}</p>}
    </div>
  );
}

/** A submitted form's controls, by name. An unticked box is absent. */
export type Values = Record<string, string | undefined>;

export function valuesOf(form: HTMLFormElement): Values {
  return Object.fromEntries(new FormData(form)) as Values;
}
