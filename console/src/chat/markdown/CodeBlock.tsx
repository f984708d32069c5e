import type { JSX } from 'preact';
import { Code } from '../../ui/Code';
import { CopyButton } from './CopyButton';

export function CodeBlock({ text, language }: { text: string; language: string | undefined }): JSX.Element {
  return (
    <div class="markdown-code">
      <div class="row"><span class="grow clip muted small">{language}</span><CopyButton label="Copy the code" text={text} /></div>
      <Code text={text} language={language} />
    </div>
  );
}
