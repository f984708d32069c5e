import type { JSX } from 'preact';

export function Transcript({ id }: { id: string }): JSX.Element {
  return <div class="grow" data-conversation={id} />;
}
