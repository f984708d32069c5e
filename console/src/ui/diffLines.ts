import { diffArrays } from 'diff';

export interface DiffLine {
  kind: 'same' | 'added' | 'removed' | 'note';
  text: string;
  /** In the old text if it was removed, and else in the new. */
  number?: number;
}

const CONTEXT = 3;
const EDITS_MAX = 1000;
const KINDS: Record<string, DiffLine['kind'] | undefined> = { '+': 'added', '-': 'removed', ' ': 'same' };

const linesOf = (text: string): string[] => (text === '' ? [] : text.replace(/\n$/, '').split('\n'));

/** Takes a diff that was cut, or has no numbers, too. Only a diff of several files keeps their names. */
export function readUnified(diff: string): DiffLine[] {
  const source = linesOf(diff);
  const lines: DiffLine[] = [];
  const names = new Set<DiffLine>();
  let before = NaN, after = NaN, owed = 0;
  for (let index = 0; index < source.length; index++) {
    const text = source[index] ?? '';
    const next = source[index + 1] ?? '';
    const hunk = /^@@ -(\d+)(?:,(\d+))? \+(\d+)/.exec(text);
    const kind = KINDS[text.charAt(0) || ' '];
    if (hunk) {
      [before, owed, after] = [Number(hunk[1]), Number(hunk[2] ?? 1), Number(hunk[3])];
      if (lines.some((line) => line.kind !== 'note') && lines.at(-1)?.kind !== 'note') lines.push({ kind: 'note', text: '⋯' });
    } else if (owed <= 0 && text.startsWith('--- ') && next.startsWith('+++ ')) {
      const name: DiffLine = { kind: 'note', text: (next === '+++ /dev/null' ? text : next).replace(/^.{4}([ab]\/)?/, '') };
      names.add(name);
      lines.push(name);
      index++;
    } else if (kind) {
      lines.push({ kind, text: text.slice(1), number: (kind === 'removed' ? before : after) || undefined });
      if (kind !== 'added') [before, owed] = [before + 1, owed - 1];
      if (kind !== 'removed') after++;
    } else if (!/^(diff --git |index |(new|deleted) file mode |={10})/.test(text)) {
      lines.push({ kind: 'note', text: text.replace(/^\\ /, '') });
    }
  }
  return names.size > 1 ? lines : lines.filter((line) => !names.has(line));
}

/** Without numbers, since the texts may be any part of a file. */
export function compare(oldText: string, newText: string): DiffLine[] {
  const [before, after] = [linesOf(oldText), linesOf(newText)];
  const runs = diffArrays(before, after, { maxEditLength: EDITS_MAX })
    ?? [{ value: before, removed: true, added: false }, { value: after, removed: false, added: true }];
  return runs.flatMap(({ value, added, removed }, index): DiffLine[] => {
    const lines = value.map((text): DiffLine => ({ kind: added ? 'added' : removed ? 'removed' : 'same', text }));
    const [head, tail] = [index > 0 ? CONTEXT : 0, index < runs.length - 1 ? CONTEXT : 0];
    if (added || removed || lines.length <= head + tail + 1) return lines;
    return [...lines.slice(0, head), { kind: 'note', text: '⋯' }, ...lines.slice(lines.length - tail)];
  });
}
