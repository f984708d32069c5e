import type { JSX } from 'preact';

/** A lead's conversation, in place of its Transcript. It fills its flex parent. */
export function Rounds({ id }: { id: string }): JSX.Element {
  return <div data-id={id} />;
}
