import type { JSX } from 'preact';
import { Code } from '../../ui/Code';
import { changeOf, Edits } from './Changes';
import { textOf } from './events';

const EDITING = ['path', 'file_path', 'filePath', 'content', 'edits', 'oldText', 'newText', 'old_string', 'new_string', 'oldString', 'newString'];

/** Characters that would hide or reorder what is read are spelled out. */
function honest(text: string): string {
  return text.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}\u200b]/gu, (found) => `<U+${found.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}>`);
}

interface Props {
  tool: string;
  input: unknown;
  /** A value that is in sight already. */
  shown?: string;
}

/** All of a call's input, since the reader may be about to allow it: a command as code, an edit as a diff, the rest by name. */
export function Input({ tool, input, shown }: Props): JSX.Element {
  const change = changeOf(tool, input);
  const command = textOf(input, 'command');
  const members = typeof input === 'object' && input !== null ? Object.entries(input as Record<string, unknown>) : [];
  const rest = members.filter(([name, value]) => value !== shown
    && !(name === 'command' && command !== undefined) && !(change && value !== change.path && EDITING.includes(name)));
  return (
    <>
      {command !== undefined && <div class="command"><Code text={honest(command)} language="bash" /></div>}
      {rest.length > 0 && (
        <dl class="members" tabIndex={0}>
          {rest.map(([name, value]) => (
            <div key={name}><dt>{name}</dt><dd>{honest(typeof value === 'string' ? value : JSON.stringify(value, null, 2))}</dd></div>
          ))}
        </dl>
      )}
      {change && <Edits change={change} />}
    </>
  );
}
