// Modal dialogs. The browser's own element traps the focus, and gives it back.
import { signal } from '@preact/signals';
import { X } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { useAction } from '../server/hooks';
import { Button, IconButton } from './Button';
import { valuesOf, type Values } from './Field';
import { Notice } from './Notice';

const shown = signal<{ key: number; view: (close: () => void) => JSX.Element }[]>([]);
let lastKey = 0;

/** view must be a Dialog or a FormDialog, or a component that renders one. */
export function openDialog(view: (close: () => void) => JSX.Element): void {
  shown.value = [...shown.value, { key: ++lastKey, view }];
}

export function Dialogs(): JSX.Element {
  const close = (key: number): void => {
    shown.value = shown.value.filter((each) => each.key !== key);
  };
  return <>{shown.value.map(({ key, view }) => <div key={key}>{view(() => close(key))}</div>)}</>;
}

interface Props {
  title: string;
  onClose: () => void;
  wide?: boolean;
  children?: ComponentChildren;
}

export function Dialog({ title, onClose, wide, children }: Props): JSX.Element {
  const element = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>('input:not([hidden], :disabled), select:not(:disabled), textarea')?.focus();
    return () => dialog?.close();
  }, []);

  return (
    <dialog ref={element} class={wide ? 'wide' : undefined} aria-labelledby={id} onClose={onClose}>
      <div class="stack">
        <div class="row">
          <h2 id={id} class="grow">{title}</h2>
          <IconButton small icon={X} label="Close" onClick={onClose} />
        </div>
        {children}
      </div>
    </dialog>
  );
}

interface FormProps extends Props {
  submit: string;
  danger?: boolean;
  /** The dialog closes when this succeeds, and else shows why not. */
  onSubmit: (values: Values) => Promise<unknown>;
}

export function FormDialog({ submit, danger, onSubmit, children, ...dialog }: FormProps): JSX.Element {
  const action = useAction();
  return (
    <Dialog {...dialog}>
      <form
        class="stack"
        onSubmit={(event) => {
          event.preventDefault();
          const values = valuesOf(event.currentTarget);
          void action.run(() => onSubmit(values)).then((done) => done && dialog.onClose());
        }}
      >
        {children}
        {action.error && <Notice tone="danger">{action.error}</Notice>}
        <div class="actions">
          <Button onClick={dialog.onClose}>Cancel</Button>
          <Button type="submit" kind={danger ? 'danger' : 'primary'} disabled={action.busy}>{submit}</Button>
        </div>
      </form>
    </Dialog>
  );
}

/** Asks before something that cannot be undone. */
export function confirm(title: string, consequence: string, verb: string, work: () => Promise<unknown>): void {
  openDialog((close) => (
    <FormDialog title={title} submit={verb} danger onClose={close} onSubmit={work}><p>{consequence}</p></FormDialog>
  ));
}
