// The messages that wait for a turn, or for the running turn's next step.
import { CornerDownRight, Paperclip, Pencil, X } from 'lucide-preact';
import type { JSX } from 'preact';
import { api, path } from '../../server/api';
import type { Schemas } from '../../server/types';
import { IconButton } from '../../ui/Button';
import { FormDialog, openDialog } from '../../ui/Dialog';
import { Field } from '../../ui/Field';
import { Badge } from '../../ui/Notice';
import { attempt } from '../../ui/toast';

type Waiting = Schemas['WaitingMessage'];

async function edit(url: string, onChange: () => void): Promise<void> {
  const { text } = await api.get<Waiting>(url);
  openDialog((close) => (
    <FormDialog title="Edit waiting message" submit="Save" onClose={close} onSubmit={(values) => api.put(url, values).then(onChange)}>
      <Field label="Text"><textarea name="text" rows={6} defaultValue={text} /></Field>
    </FormDialog>
  ));
}

export function Queue({ id, items, running, onChange }: {
  id: string; items: Waiting[]; running: boolean; onChange: () => void;
}): JSX.Element | null {
  const act = (work: Promise<unknown>): void => {
    // The button is about to go.
    document.getElementById('message')?.focus();
    attempt(work.finally(onChange));
  };
  if (items.length === 0) return null;
  return (
    <ol class="waiting-messages" aria-label="Waiting messages">
      {items.map(({ id: message, mode, origin, preview, files }) => {
        const url = path`/api/v1/conversations/${id}/queue/${message}`;
        return (
          <li key={message} class="row">
            <Badge tone={mode === 'steered' ? 'accent' : 'neutral'}>{mode === 'steered' ? 'Steering' : 'Queued'}</Badge>
            <span class="grow clip">{origin !== 'user' && <span class="muted">Automatic: </span>}{preview || 'Attachments'}</span>
            {files.length > 0 && <span class="chat-fact muted" title={files.join(', ')}><Paperclip size={13} aria-hidden />{files.length}</span>}
            {running && mode === 'queued' && <IconButton small icon={CornerDownRight} label="Steer now" onClick={() => act(api.post(`${url}/steer`))} />}
            {origin === 'user' && <IconButton small icon={Pencil} label="Edit" onClick={() => attempt(edit(url, onChange))} />}
            <IconButton small icon={X} label="Remove" onClick={() => act(api.delete(url))} />
          </li>
        );
      })}
    </ol>
  );
}
