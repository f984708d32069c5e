import { File, FileQuestion, FileSymlink, Folder, FolderOpen, FolderSymlink, RotateCw } from 'lucide-preact';
import { Fragment, type JSX } from 'preact';
import { useRef } from 'preact/hooks';
import { query } from '../server/api';
import { useResource } from '../server/hooks';
import type { Conversation, Schemas } from '../server/types';
import { IconButton } from '../ui/Button';
import { Code, languageOf } from '../ui/Code';
import { Empty, Loaded } from '../ui/Empty';
import { bytes } from '../ui/format';
import { Notice } from '../ui/Notice';
import { moveTo, placeOf } from './memory';
import { legible } from './names';
import { useReloadOn } from './resources';

interface Props {
  found: Schemas['Browsed'];
  path: string;
  onOpen: (path: string) => void;
}

function Listing({ found: { entries = [], truncated }, path, onOpen }: Props): JSX.Element {
  if (entries.length === 0) return <Empty icon={FolderOpen} title="This folder is empty">Files that the agent makes here will show up.</Empty>;
  return (
    <>
      <ul class="file-list">
        {entries.map(({ name, type, link, size }, index) => {
          const Icon = { directory: link ? FolderSymlink : Folder, file: link ? FileSymlink : File, other: FileQuestion }[type];
          return (
            <li key={index}>
              <button type="button" class={type} disabled={type === 'other'} onClick={() => onOpen(path ? `${path}/${name}` : name)}>
                <Icon size={16} aria-hidden />
                <span class="grow clip" title={legible(name)}>{legible(name)}</span>
                <span class="muted small">{{ directory: '', file: bytes(size), other: link ? 'Link cannot be followed' : 'Cannot be read' }[type]}</span>
              </button>
            </li>
          );
        })}
      </ul>
      {truncated && <Notice>Only the first {entries.length} entries are listed.</Notice>}
    </>
  );
}

function Content(props: Props): JSX.Element {
  const { found: { kind, size = 0, text = '', truncated, mediaType, data }, path } = props;
  if (kind === 'directory') return <Listing {...props} />;
  if (kind === 'binary') return <Empty icon={FileQuestion} title="This file cannot be shown">It is {bytes(size)}, and is neither text nor a small image.</Empty>;
  if (kind === 'image') {
    return (
      <figure class="file-image">
        <img src={`data:${mediaType ?? ''};base64,${data ?? ''}`} alt={legible(path)} />
        <figcaption class="muted small">{bytes(size)}</figcaption>
      </figure>
    );
  }
  if (text === '') return <Empty icon={File} title="This file is empty" />;
  return (
    <>
      {truncated && <Notice tone="warning">This is only the start. The whole file is {bytes(size)}.</Notice>}
      <Code text={text} language={languageOf(path)} numbered />
    </>
  );
}

export function Files({ conversation }: { conversation: Conversation }): JSX.Element {
  const path = placeOf(conversation.id).file ?? '';
  const found = useResource<Schemas['Browsed']>(`/api/v1/files${query({ conversationId: conversation.id, path })}`);
  const trail = useRef<HTMLElement>(null);
  useReloadOn(conversation.activeTurnId, found.reload);

  const open = (file: string): void => {
    // The button that was pressed is about to go.
    trail.current?.focus();
    moveTo(conversation.id, { file });
  };
  const parts = path ? path.split('/') : [];

  return (
    <>
      <div class="panel-tools">
        <nav ref={trail} class="file-trail grow" aria-label="Path" tabIndex={-1}>
          {[conversation.projectName ?? 'Workspace', ...parts].map((name, depth) => (
            <Fragment key={depth}>
              {depth > 0 && <span class="muted" aria-hidden>/</span>}
              {depth === parts.length
                ? <strong class="clip" aria-current="location">{legible(name)}</strong>
                : <button type="button" class="clip" onClick={() => open(parts.slice(0, depth).join('/'))}>{legible(name)}</button>}
            </Fragment>
          ))}
        </nav>
        <IconButton small icon={RotateCw} label="Refresh" onClick={found.reload} />
      </div>
      <div key={path} class="panel-scroll">
        <Loaded from={found}>{(data) => <Content found={data} path={path} onOpen={open} />}</Loaded>
      </div>
    </>
  );
}
