import { ChevronRight, FileDiff, FileText } from 'lucide-preact';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { path, query } from '../server/api';
import { useResource } from '../server/hooks';
import type { Conversation, Items, Schemas } from '../server/types';
import { Button, IconButton } from '../ui/Button';
import { Diff } from '../ui/Diff';
import { Empty, Loaded } from '../ui/Empty';
import { ago, time } from '../ui/format';
import { Badge, Notice } from '../ui/Notice';
import { legible } from './names';
import { useReloadOn } from './resources';

type Card = Schemas['Changes'];

const RUNNING_MS = 2000;
/** Of the latest turn, how many files start unfolded. */
const UNFOLDED = 5;

interface Props {
  conversation: Conversation;
  onShowFile: (path: string) => void;
}

function ChangedFile({ file, unfolded, onShowFile }: Pick<Props, 'onShowFile'> & { file: Card['files'][number]; unfolded: boolean }): JSX.Element {
  const [open, setOpen] = useState(unfolded);
  const name = legible(file.path);
  return (
    <div class="changed-file">
      <div class="row">
        <button type="button" class="grow row" aria-expanded={open} onClick={() => setOpen(!open)}>
          <ChevronRight size={14} aria-hidden />
          <code class="grow clip" title={name}>{name}</code>
          {file.edits.length > 1 && <span class="muted small">{file.edits.length} edits</span>}
        </button>
        {!file.path.startsWith('/') && <IconButton small icon={FileText} label={`Show ${name}`} onClick={() => onShowFile(file.path)} />}
      </div>
      {open && file.edits.map(({ operation, diffText, oldText, newText }, index) => (diffText || oldText || newText
        ? <Diff key={index} path={file.path} diff={diffText || undefined} oldText={oldText} newText={newText} />
        : <p key={index} class="muted small">No text was recorded for this {operation}.</p>))}
    </div>
  );
}

/** One page of turns, and after it those that have been asked for. */
function Turns({ conversation, onShowFile, before }: Props & { before?: number }): JSX.Element {
  const latest = before === undefined;
  const [more, setMore] = useState(false);
  const page = useResource<Items<Card> & { nextBefore: number | null }>(
    path`/api/v1/conversations/${conversation.id}/changes` + query({ before }),
    { everyMs: latest && conversation.activeTurnId ? RUNNING_MS : undefined });
  useReloadOn(latest && (conversation.activeTurnId ?? conversation.lastSeq), page.reload);

  return (
    <Loaded from={page}>
      {({ items, nextBefore }) => (
        <>
          {latest && items.length === 0 && nextBefore === null && (
            <Empty icon={FileDiff} title="No changes yet">Each turn’s edits will show here. What a command writes does not.</Empty>
          )}
          {items.map(({ turnId, startedAt, running, truncated, files }, age) => (
            <div key={turnId} class="turn-changes">
              <div class="row">
                <h2 class="grow">{files.length === 1 ? '1 file' : `${files.length} files`} changed</h2>
                {running ? <Badge tone="accent">Working</Badge> : <time class="muted small" title={time(startedAt)}>{ago(startedAt)}</time>}
              </div>
              {files.map((file, index) => (
                <ChangedFile key={file.path} file={file} unfolded={latest && age === 0 && index < UNFOLDED} onShowFile={onShowFile} />
              ))}
              {truncated && <Notice tone="warning">This turn changed more than can be shown.</Notice>}
            </div>
          ))}
          {nextBefore !== null && (more
            ? <Turns conversation={conversation} onShowFile={onShowFile} before={nextBefore} />
            : <Button small onClick={() => setMore(true)}>Show earlier turns</Button>)}
          {nextBefore === null && items.length > 0 && <p class="muted small">Files that a command wrote are not listed.</p>}
        </>
      )}
    </Loaded>
  );
}

export function Changes(props: Props): JSX.Element {
  return <div class="panel-scroll turns"><Turns {...props} /></div>;
}
