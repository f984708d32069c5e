import type { JSX } from 'preact';

export function PendingCards({ id }: { id: string }): JSX.Element {
  return <div data-conversation={id} />;
}
