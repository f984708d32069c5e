import { Square } from 'lucide-preact';
import type { JSX } from 'preact';
import { useAction } from '../../server/hooks';
import { Button } from '../../ui/Button';
import { Dialog, openDialog } from '../../ui/Dialog';
import { valuesOf } from '../../ui/Field';
import { Notice } from '../../ui/Notice';
import { PendingCards } from '../cards/PendingCards';
import { Transcript } from '../transcript/Transcript';
import { stop, tell } from './actions';
import { isLive, useSubagents, type Subagent } from './list';
import { figures, StatusBadge } from './Summary';

function Controls({ subagent: { id, status, question, oneShot }, onChange }: { subagent: Subagent; onChange: () => void }): JSX.Element {
  const action = useAction();
  const live = isLive(status);
  const listens = !oneShot || question !== undefined;
  const prompt = question ? 'Your answer' : live ? 'Message' : 'What should it do next?';
  return (
    <form
      class="stack"
      onSubmit={(event) => {
        event.preventDefault();
        const form = event.currentTarget;
        void action.run(async () => {
          await tell(id, valuesOf(form).message ?? '');
          form.reset();
        }).then(onChange);
      }}
    >
      {question && <Notice tone="warning">{question}</Notice>}
      {action.error && <Notice tone="danger">{action.error}</Notice>}
      <div class="row">
        {listens
          ? <input class="input grow" name="message" aria-label={prompt} placeholder={prompt} autocomplete="off" required />
          : <p class="grow muted small">This kind of sub-agent does one task, and takes no messages.</p>}
        {listens && <Button type="submit" kind="primary" disabled={action.busy}>{live ? 'Send' : 'Resume'}</Button>}
        {live && <Button icon={Square} disabled={action.busy} onClick={() => void action.run(() => stop(id)).then(onChange)}>Stop</Button>}
      </div>
    </form>
  );
}

function SubagentDialog({ parent, id, title, onClose }: { parent: string; id: string; title: string; onClose: () => void }): JSX.Element {
  const list = useSubagents(parent);
  const subagent = list.data?.items.find((each) => each.id === id);
  return (
    <Dialog wide title={title} onClose={onClose}>
      <div class="subagent-facts row muted small">
        {subagent && <><StatusBadge status={subagent.status} /><span class="clip">{figures(subagent)} · {subagent.model}</span></>}
      </div>
      <div class="subagent-transcript"><Transcript id={id} /></div>
      <PendingCards id={id} />
      {subagent && <Controls subagent={subagent} onChange={list.reload} />}
    </Dialog>
  );
}

export function openSubagent(parent: string, id: string, title: string): void {
  openDialog((close) => <SubagentDialog parent={parent} id={id} title={title} onClose={close} />);
}
