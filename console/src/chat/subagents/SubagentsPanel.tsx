import type { JSX } from 'preact';

export function SubagentsPanel({ id }: { id: string }): JSX.Element {
  return <div data-conversation={id} />;
}
