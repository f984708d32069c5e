// The box in which a message is written.
import { ArrowUp, AtSign, ListEnd, Paperclip, Square, X } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';
import { Button, IconButton } from '../../ui/Button';
import { Notice } from '../../ui/Notice';
import { attach, LIMITS } from './attach';
import { Chips } from './Chips';
import { draftOf, editDraft, isBlank, problems, report } from './draft';
import { pickReference } from './ReferencePicker';
import { sending, type WhenBusy } from './send';
import { useFileDrop } from './useFileDrop';
import './composer.css';

/** Safari ends a composition before its Enter arrives, and only this code tells. */
const IME_KEY_CODE = 229;
/** There, Enter is the only way to a new line, and focus brings up a keyboard. */
const touchOnly = matchMedia('(hover: none) and (pointer: coarse)');

interface Props {
  draftKey: string;
  placeholder: string;
  onSend: (whenBusy: WhenBusy) => void;
  /** Set while a turn runs. */
  turn?: { stopping: boolean; stop: () => void };
  /** Controls for the bottom row. */
  children: ComponentChildren;
}

export function Editor({ draftKey, placeholder, onSend, turn, children }: Props): JSX.Element {
  const box = useRef<HTMLTextAreaElement>(null);
  const chooser = useRef<HTMLInputElement>(null);
  const draft = draftOf(draftKey);
  const problem = problems.value[draftKey];
  const ready = !isBlank(draft) && !sending.value.includes(draftKey);
  const focus = (): void => box.current?.focus();
  const add = (files: File[]): void => void attach(draftKey, files);
  const dragging = useFileDrop(add);

  useEffect(() => {
    if (!touchOnly.matches && !document.activeElement?.matches('input, textarea, select, .tab-strip a:focus-visible')) focus();
  }, []);
  useLayoutEffect(() => {
    const element = box.current;
    if (!element || CSS.supports('field-sizing', 'content')) return;
    element.style.height = '0';
    element.style.height = `${element.scrollHeight}px`;
  }, [draft.text]);

  const send = (whenBusy: WhenBusy): void => {
    if (!isBlank(draftOf(draftKey))) onSend(whenBusy);
    focus();
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    // eslint-disable-next-line @typescript-eslint/no-deprecated
    if (event.key !== 'Enter' || event.isComposing || event.keyCode === IME_KEY_CODE || event.shiftKey) return;
    if (touchOnly.matches && !event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    send(event.altKey ? 'queue' : 'steer');
  };
  const onPaste = (event: ClipboardEvent): void => {
    const files = [...event.clipboardData?.files ?? []];
    // Office programs put a picture of the copied text beside the text.
    if (files.length === 0 || ['text/plain', 'text/html'].every((type) => event.clipboardData?.types.includes(type))) return;
    event.preventDefault();
    add(files);
  };

  return (
    <>
      {problem && (
        <Notice tone="danger">
          <div class="row composer-problem">
            <span class="grow">{problem}</span>
            <IconButton small icon={X} label="Dismiss" onClick={() => { report(draftKey); focus(); }} />
          </div>
        </Notice>
      )}
      <div class="composer">
        {dragging && <div class="composer-drop"><strong>Drop to attach</strong><span class="small">{LIMITS}</span></div>}
        <Chips draftKey={draftKey} onRemoved={focus} />
        <textarea
          ref={box} id="message" rows={1} aria-label="Message" placeholder={placeholder} value={draft.text}
          onInput={({ currentTarget }) => editDraft(draftKey, { text: currentTarget.value })} onKeyDown={onKeyDown} onPaste={onPaste}
        />
        <div class="composer-tools">
          <input
            ref={chooser} type="file" multiple hidden
            onChange={({ currentTarget }) => {
              add([...currentTarget.files ?? []]);
              currentTarget.value = '';
              focus();
            }}
          />
          <IconButton small icon={Paperclip} label="Attach files" title={`Attach files. ${LIMITS}`} onClick={() => chooser.current?.click()} />
          <IconButton small icon={AtSign} label="Refer to a reply" onClick={() => { focus(); pickReference(draftKey); }} />
          {children}
          <div class="composer-send">
            {turn && !isBlank(draft) && (
              <>
                <Button small icon={ListEnd} title="Send when this turn has ended (Alt+Enter)" disabled={!ready} onClick={() => send('queue')}>Queue</Button>
                <Button small kind="primary" icon={ArrowUp} title="Add to the running turn (Enter)" disabled={!ready} onClick={() => send('steer')}>Steer</Button>
              </>
            )}
            {turn
              ? (
                <Button
                  key="stop" small icon={Square} title="Stop the turn, and empty the queue" disabled={turn.stopping}
                  onClick={() => { turn.stop(); focus(); }}
                >
                  {turn.stopping ? 'Stopping' : 'Stop'}
                </Button>
              )
              : <IconButton key="send" kind="primary" icon={ArrowUp} label="Send" disabled={!ready} onClick={() => send('steer')} />}
          </div>
        </div>
      </div>
    </>
  );
}
