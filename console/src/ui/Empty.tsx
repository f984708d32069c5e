import type { LucideIcon } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';
import type { Resource } from '../server/hooks';
import { Button } from './Button';
import { Notice, Spinner } from './Notice';

interface Props {
  icon?: LucideIcon;
  title: string;
  action?: ComponentChildren;
  children?: ComponentChildren;
}

export function Empty({ icon: Icon, title, action, children }: Props): JSX.Element {
  return (
    <div class="empty">
      {Icon && <Icon size={22} aria-hidden />}
      <h2>{title}</h2>
      <p class="muted">{children}</p>
      {action}
    </div>
  );
}

/** A resource's content, under its error if it has one. */
export function Loaded<T>({ from, children }: { from: Resource<T>; children: (data: T) => ComponentChildren }): JSX.Element {
  return (
    <>
      {from.error && (
        <Notice tone="danger">
          <div class="row"><span class="grow">{from.error}</span><Button small onClick={from.reload}>Try again</Button></div>
        </Notice>
      )}
      {from.data !== undefined ? children(from.data) : !from.error && <div class="empty"><Spinner label="Loading" /></div>}
    </>
  );
}
