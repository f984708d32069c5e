import { Bot, Play, Square } from 'lucide-preact';
import type { JSX } from 'preact';
import { IconButton } from '../../ui/Button';
import { FormDialog, openDialog } from '../../ui/Dialog';
import { Empty, Loaded } from '../../ui/Empty';
import { Field } from '../../ui/Field';
import { attempt } from '../../ui/toast';
import { stop, tell } from './actions';
import { isLive, useSubagents, type Subagent } from './list';
import { openSubagent } from './SubagentDialog';
import { Summary } from './Summary';

function Item({ root, subagent, onChange }: { root: string; subagent: Subagent; onChange: () => void }): JSX.Element {
  const { id, description, status, oneShot } = subagent;
  const resume = (): void => openDialog((close) => (
    <FormDialog title={`Resume “${description}”`} submit="Resume" onClose={close} onSubmit={({ message = '' }) => tell(id, message).then(onChange)}>
      <Field label="What should it do next?"><textarea name="message" rows={3} required defaultValue="Go on where you left off." /></Field>
    </FormDialog>
  ));
  return (
    <div class="subagent row">
      <Summary facts={subagent} onOpen={() => openSubagent(root, id, description)} />
      {isLive(status)
        ? <IconButton icon={Square} label={`Stop ${description}`} onClick={() => attempt(stop(id).then(onChange))} />
        : !oneShot && <IconButton icon={Play} label={`Resume ${description}`} onClick={resume} />}
    </div>
  );
}

export function SubagentsPanel({ id }: { id: string }): JSX.Element {
  const list = useSubagents(id);
  const branch = (all: Subagent[], parent: string): JSX.Element | null => {
    const children = all.filter(({ parentId }) => parentId === parent);
    return children.length === 0 ? null : (
      <ul>
        {children.map((child) => <li key={child.id}><Item root={id} subagent={child} onChange={list.reload} />{branch(all, child.id)}</li>)}
      </ul>
    );
  };
  return (
    <div class="subagents">
      <Loaded from={list}>
        {({ items }) => branch(items, id) ?? (
          <Empty icon={Bot} title="No sub-agents">When the agent hands work to others, you can follow, stop and resume them here.</Empty>
        )}
      </Loaded>
    </div>
  );
}
