import { Bell, Paperclip, Quote } from 'lucide-preact';
import type { JSX } from 'preact';
import { href } from '../../app/router';
import type { Schemas } from '../../server/types';
import { Button } from '../../ui/Button';
import { Dialog, openDialog } from '../../ui/Dialog';
import { bytes, time } from '../../ui/format';
import { Markdown } from '../markdown/Markdown';
import type { Image } from './events';
import type { Feed } from './feed';
import { Fold, useFold } from './Fold';
import type { Said } from './turn';

const LONG = 1500;

function Picture({ image: { mediaType, data }, label }: { image: Image; label: string }): JSX.Element | null {
  if (!/^image\/(png|jpeg|gif|webp)$/.test(mediaType)) return null;
  const picture = <img src={`data:${mediaType};base64,${data}`} alt={label} />;
  return (
    <button
      type="button" class="said-image"
      onClick={() => openDialog((close) => <Dialog wide title={label} onClose={close}><div class="said-zoom">{picture}</div></Dialog>)}
    >
      {picture}
    </button>
  );
}

function Reference({ reference: { source, messages } }: { reference: Schemas['Reference'] }): JSX.Element {
  const title = source.title ?? 'Another conversation';
  const show = (): void => openDialog((close) => (
    <Dialog wide title={title} onClose={close}>
      <Markdown text={messages.map(({ text }) => text).join('\n\n')} />
      <a href={href('chat', source.conversationId)} onClick={close}>Open that conversation</a>
    </Dialog>
  ));
  return <button type="button" class="said-chip" onClick={show}><Quote size={13} aria-hidden /><bdi class="clip">{title}</bdi></button>;
}

/** The reports in it have rows of their own. */
function Notification({ name, text }: { name: string; text: string }): JSX.Element {
  if (/<(task-notification|delegation-report)>/.test(text)) {
    return <p class="remark wake"><Bell size={15} aria-hidden />A report came in</p>;
  }
  return <div class="wake"><Fold name={name} icon={Bell} label="Started by the server" subject={text}><p class="fold-text">{text}</p></Fold></div>;
}

export function UserMessage({ name, said, at, feed }: { name: string; said: Said; at: string; feed: Feed }): JSX.Element {
  const { text = '', images = [], files, origin, steered } = said;
  const [whole, toggle] = useFold(name);
  if (origin === 'notification') return <Notification name={name} text={text} />;

  const references = feed.references.value.filter(({ messageId }) => messageId === said.id);
  const caption = steered ? 'Sent during the turn' : origin === 'parent' && 'Instructions';
  return (
    <div class="said">
      {caption ? <span class="muted small">{caption}</span> : <span class="unseen">You said</span>}
      {images.length > 0 && <div class="said-extras">{images.map((image, index) => <Picture key={index} image={image} label={`Image ${index + 1}`} />)}</div>}
      {text && <p class="said-text" dir="auto" title={steered ? undefined : time(at)}>{whole || text.length <= LONG ? text : `${text.slice(0, LONG)}…`}</p>}
      {text.length > LONG && <Button small kind="quiet" aria-expanded={whole} onClick={toggle}>{whole ? 'Show less' : 'Show all'}</Button>}
      {files.length + references.length > 0 && (
        <div class="said-extras">
          {files.map((file, index) => (
            <span key={index} class="said-chip">
              <Paperclip size={13} aria-hidden /><bdi class="clip">{file.name}</bdi><span class="muted">{bytes(file.size)}</span>
            </span>
          ))}
          {references.map((reference) => <Reference key={reference.id} reference={reference} />)}
        </div>
      )}
      {files.map((file, index) => file.error && <p key={index} class="said-error small"><bdi>{file.name}</bdi> could not be saved: {file.error}</p>)}
    </div>
  );
}
