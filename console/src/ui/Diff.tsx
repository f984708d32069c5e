import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { Button } from './Button';
import { Highlighted, languageOf } from './Code';
import { compare, readUnified } from './diffLines';

const PAGE = 400;
const SIGNS = { same: '', added: '+', removed: '−' };

interface Props {
  /** A unified diff. Without it, oldText and newText are compared. */
  diff?: string;
  oldText?: string;
  newText?: string;
  /** Chooses the highlighting. */
  path?: string;
}

/** It has no border or ground of its own. */
export function Diff({ diff, oldText = '', newText = '', path = '' }: Props): JSX.Element {
  const lines = useMemo(() => (diff === undefined ? compare(oldText, newText) : readUnified(diff)), [diff, oldText, newText]);
  const [shown, setShown] = useState(PAGE);
  const numbered = lines.some(({ number }) => number);
  const language = languageOf(path);
  return (
    <div class="diff">
      {lines.slice(0, shown).map(({ kind, text, number }, index) => (kind === 'note'
        ? <div key={index} class="diff-note">{text}</div>
        : (
          <div key={index} class={`diff-line ${kind}`}>
            {numbered && <span class="diff-number">{number}</span>}
            <span>{SIGNS[kind]}</span>
            <Highlighted text={text || ' '} language={language} />
          </div>
        )))}
      {lines.length > shown && <Button small kind="quiet" onClick={() => setShown(shown + 4 * PAGE)}>Show more ({lines.length - shown} lines left)</Button>}
    </div>
  );
}
