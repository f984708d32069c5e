import { FileDiff } from 'lucide-preact';
import type { JSX } from 'preact';
import { Diff } from '../../ui/Diff';
import { member, textOf, type Change, type Edit } from './events';
import { Fold } from './Fold';

function editOf(value: unknown): Edit[] {
  const oldText = textOf(value, 'oldText', 'old_string', 'oldString');
  return oldText === undefined ? [] : [{ oldText, newText: textOf(value, 'newText', 'new_string', 'newString') }];
}

/** What a call of edit or write would change, by the native tools' names for things or an engine's. */
export function changeOf(tool: string, input: unknown): Change | undefined {
  const path = textOf(input, 'path', 'file_path', 'filePath');
  const content = textOf(input, 'content');
  const listed = member(input, 'edits');
  if (path === undefined) return undefined;
  if (/^write$/i.test(tool) && content !== undefined) return { path, edits: [{ newText: content }] };
  const edits = /^(multi)?edit$/i.test(tool) ? [...Array.isArray(listed) ? listed as unknown[] : [], input].flatMap(editOf) : [];
  return edits.length > 0 ? { path, edits } : undefined;
}

export function Edits({ change: { path, edits = [] } }: { change: Change }): JSX.Element {
  return (
    <div class="edits" tabIndex={0} role="group" aria-label={`Changes to ${path}`}>
      {edits.map(({ oldText, newText, diffText }, index) => <Diff key={index} path={path} diff={diffText} oldText={oldText} newText={newText} />)}
    </div>
  );
}

/** What an engine says that it has edited. */
export function ChangesRow({ name, changes }: { name: string; changes: Change[] }): JSX.Element {
  return (
    <>
      {changes.map((change, index) => (
        <Fold key={index} name={`${name}/${index}`} icon={FileDiff} label="Changed" subject={change.path} literal>
          {change.edits?.length ? <Edits change={change} /> : <p class="fold-foot">The engine did not say how.</p>}
        </Fold>
      ))}
    </>
  );
}
