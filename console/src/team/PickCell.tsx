import { SlidersHorizontal } from 'lucide-preact';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Team } from '../server/types';
import { IconButton } from '../ui/Button';
import { FormDialog, openDialog } from '../ui/Dialog';
import { Field, type Values } from '../ui/Field';
import { attempt } from '../ui/toast';
import { editTeam } from './edits';
import { ModelSelect } from './ModelSelect';
import { assign, isGap, LEVELS, memberOf, pickOf, setPick, type Level } from './picks';
import { agentOf, seated } from './seats';
import { ThinkingSelect } from './ThinkingSelect';
import type { TaskType } from './TypeDialog';

const VACANT = ' vacant';

interface Props {
  team: Team;
  type: TaskType;
  level: Level;
}

function PickDialog({ team, type, level, title, onClose }: Props & { title: string; onClose: () => void }): JSX.Element {
  const pick = pickOf(team, type.id, level);
  const { name = '', config } = memberOf(team, pick) ?? {};
  const [model, setModel] = useState(pick?.model ?? '');
  const save = ({ thinking = '' }: Values): Promise<void> => editTeam(team, (latest) => setPick(latest, type.id, level, {
    ...pickOf(latest, type.id, level) ?? pick, model: model || undefined, thinking: thinking || undefined,
  }));
  return (
    <FormDialog title={title} submit="Save" onClose={onClose} onSubmit={save}>
      <p class="muted">What {name} uses for these tasks.</p>
      <Field label="Model">
        <ModelSelect value={model} engine={config?.engine} empty={`Its own (${config?.model ?? ''})`} onChange={setModel} />
      </Field>
      <Field label="Thinking"><ThinkingSelect initial={pick?.thinking} empty="Its own" /></Field>
    </FormDialog>
  );
}

export function PickCell(props: Props): JSX.Element {
  const { team, type, level } = props;
  const title = `${type.name ?? type.id}, ${LEVELS[level].toLowerCase()}`;
  const pick = pickOf(team, type.id, level);
  const member = memberOf(team, pick);
  const vacant = level === 'hard' && pick && !member;
  const overrides = [pick?.model?.slice(pick.model.indexOf('/') + 1), pick?.thinking && (pick.model ? pick.thinking : `Thinking ${pick.thinking}`)].filter(Boolean);

  const choose = (id: string): void => {
    const agent = agentOf(id);
    attempt(editTeam(team, (latest) => (agent ? assign(latest, type.id, level, agent) : setPick(latest, type.id, level, undefined))));
  };

  return (
    <td class="pick" data-level={LEVELS[level]}>
      <div>
        <select
          class="input" aria-label={title} data-gap={isGap(team, type.id, level)} data-empty={!member}
          value={vacant ? VACANT : member?.id ?? ''} onChange={({ currentTarget }) => choose(currentTarget.value)}
        >
          {vacant && <option value={VACANT}>Nobody</option>}
          <option value="">{level === 'hard' ? 'Same as routine' : 'Nobody'}</option>
          {seated(team, 'member').map(({ id, name, status }) => (
            <option key={id} value={id}>{name}{status === 'disabled' && ' (disabled)'}</option>
          ))}
        </select>
        <IconButton
          small icon={SlidersHorizontal} label={`Model and thinking for ${title}`} disabled={!member}
          onClick={() => openDialog((close) => <PickDialog {...props} title={title} onClose={close} />)}
        />
      </div>
      {overrides.length > 0 && <p class="muted small">{overrides.join(' · ')}</p>}
    </td>
  );
}
