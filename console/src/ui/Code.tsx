import { signal } from '@preact/signals';
import type { JSX } from 'preact';
import { useEffect, useMemo } from 'preact/hooks';
import './code.css';
import type { highlight } from './highlight';

const highlighter = signal<typeof highlight | undefined>();

/** A file's extension, or a name such as Makefile, is also a name of its language. */
export function languageOf(path: string): string {
  return path.split(/[./]/).pop()?.toLowerCase() ?? '';
}

/** A bare code element, for a line or a block. */
export function Highlighted({ text, language }: { text: string; language?: string }): JSX.Element {
  const colour = highlighter.value;
  useEffect(() => {
    // If it cannot be had, plain text will do.
    if (language && !colour) import('./highlight').then((found) => (highlighter.value = found.highlight), () => undefined);
  }, [language, colour]);
  return useMemo(() => <code class="highlighted">{language && colour ? colour(text, language) : text}</code>, [text, language, colour]);
}

interface Props {
  text: string;
  language?: string;
  numbered?: boolean;
}

/** A block that scrolls sideways. It has no border or ground of its own. */
export function Code({ text, language, numbered }: Props): JSX.Element {
  const numbers = useMemo(() => numbered && text.replace(/\n$/, '').split('\n').map((_, index) => index + 1).join('\n'), [text, numbered]);
  return (
    <pre class="code" tabIndex={0}>
      {numbers && <span class="code-numbers" aria-hidden>{numbers}</span>}
      <Highlighted text={text} language={language} />
    </pre>
  );
}
