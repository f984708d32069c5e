import type { JSX } from 'preact';

export function Markdown({ text }: { text: string }): JSX.Element {
  return <div class="markdown">{text}</div>;
}
