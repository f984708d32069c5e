import { Plus, SquareTerminal, Trash2 } from 'lucide-preact';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { api, path } from '../server/api';
import { useAction } from '../server/hooks';
import type { Conversation, Schemas } from '../server/types';
import { Button, IconButton } from '../ui/Button';
import { confirm } from '../ui/Dialog';
import { Empty, Loaded } from '../ui/Empty';
import { Notice } from '../ui/Notice';
import { attempt } from '../ui/toast';
import { moveTo, placeOf } from './memory';
import { useTerminals } from './resources';
import { TerminalView } from './TerminalView';

type Terminal = Schemas['Terminal'];

function freeTitle(taken: Terminal[]): string {
  let number = 1;
  while (taken.some(({ title }) => title === `Terminal ${number}`)) number++;
  return `Terminal ${number}`;
}

export function Terminals({ conversation }: { conversation: Conversation }): JSX.Element {
  const list = useTerminals(conversation);
  const starting = useAction();
  /** Only one that was asked for takes the focus. */
  const [asked, setAsked] = useState({ id: '', isNew: false });
  const items = list.data?.items ?? [];
  const shown = items.find(({ id }) => id === placeOf(conversation.id).terminal) ?? items[0];
  const chosen = asked.id === shown?.id;

  const show = (id: string, isNew = false): void => {
    setAsked({ id, isNew });
    moveTo(conversation.id, { terminal: id });
  };
  const start = (): void => void starting.run(async () => {
    show((await api.post<Terminal>('/api/v1/terminals', { conversationId: conversation.id, title: freeTitle(items) })).id, true);
    list.reload();
  });
  const close = ({ id, title, running }: Terminal): void => {
    const work = (): Promise<void> => api.delete(path`/api/v1/terminals/${id}`).then(list.reload);
    if (running) confirm(`Close ${title}?`, 'Everything that runs in it will be ended.', 'Close terminal', work);
    else attempt(work());
  };

  return (
    <>
      {shown && (
        <div class="panel-tools">
          <div class="terminal-list grow" role="group" aria-label="Terminals">
            {items.map(({ id, title, running }) => (
              <Button key={id} small kind="quiet" aria-pressed={id === shown.id} onClick={() => show(id)}>{title}{!running && ' (ended)'}</Button>
            ))}
          </div>
          <IconButton small icon={Plus} label="New terminal" disabled={starting.busy} onClick={start} />
          <IconButton small icon={Trash2} label={`Close ${shown.title}`} onClick={() => close(shown)} />
        </div>
      )}
      {starting.error && <Notice tone="danger">{starting.error}</Notice>}
      <Loaded from={list}>
        {() => (shown ? <TerminalView key={shown.id} id={shown.id} focused={chosen} resumed={!(chosen && asked.isNew)} /> : (
          <Empty icon={SquareTerminal} title="No terminals" action={<Button kind="primary" disabled={starting.busy} onClick={start}>New terminal</Button>}>
            A shell in this conversation’s folder, in a sandbox of its own. It keeps running when you close the page.
          </Empty>
        ))}
      </Loaded>
    </>
  );
}
