// The table that says which member gets each type of task.
import { Pencil, Plus, Trash2, UserCheck } from 'lucide-preact';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Agent, Team } from '../server/types';
import { Button } from '../ui/Button';
import { confirm } from '../ui/Dialog';
import { Menu } from '../ui/Menu';
import { Notice } from '../ui/Notice';
import { Table } from '../ui/Page';
import { attempt } from '../ui/toast';
import { editTeam } from './edits';
import { PickCell } from './PickCell';
import { assign, gapsOf, LEVELS, pickOf, setPick, type Level } from './picks';
import { seated } from './seats';
import { openTypeDialog, type TaskType } from './TypeDialog';

function Gaps({ team }: { team: Team }): JSX.Element | null {
  const { length } = gapsOf(team);
  const members = seated(team, 'member').filter(({ status }) => status !== 'disabled');
  const fill = (agent: Agent): void => attempt(editTeam(team, (latest) => {
    for (const { type, level } of gapsOf(latest)) assign(latest, type, level, agent);
  }));
  if (length === 0) return null;
  return (
    <Notice tone="warning">
      <div class="row wrap team-gaps">
        <span class="grow">{length === 1 ? '1 gap' : `${length} gaps`}. The lead cannot delegate a task that nobody gets.</span>
        {members.length > 0 && (
          <Menu
            worded label="Fill the gaps" icon={UserCheck}
            items={members.map((agent) => ({ label: `Give them to ${agent.name}`, run: () => fill(agent) }))}
          />
        )}
      </div>
    </Notice>
  );
}

function TypeRow({ team, type, levels }: { team: Team; type: TaskType; levels: Level[] }): JSX.Element {
  const name = type.name ?? type.id;
  const remove = (): void => confirm(`Remove ${name}?`, 'The lead can no longer delegate tasks of this type.', 'Remove', () =>
    editTeam(team, (latest) => (latest.types = latest.types?.filter(({ id }) => id !== type.id))));
  return (
    <tr>
      <th scope="row">{name}<p class="muted small" title={type.when}>{type.when}</p></th>
      {levels.map((level) => <PickCell key={level} team={team} type={type} level={level} />)}
      <td class="type-menu">
        <Menu
          label={`Actions for ${name}`}
          items={[
            { label: 'Edit', icon: Pencil, run: () => openTypeDialog(team, type) },
            { label: 'Remove', icon: Trash2, danger: true, run: remove },
          ]}
        />
      </td>
    </tr>
  );
}

export function Assignments({ team }: { team: Team }): JSX.Element {
  const { types = [] } = team;
  const [opened, setOpened] = useState(false);
  const used = types.some(({ id }) => pickOf(team, id, 'hard'));
  const levels: Level[] = opened || used ? ['normal', 'hard'] : ['normal'];

  const toggle = (event: MouseEvent): void => {
    if (!used) {
      setOpened(!opened);
      return;
    }
    event.preventDefault();
    confirm('Remove the hard column?', 'Hard tasks will go to whoever gets the routine ones.', 'Remove', async () => {
      await editTeam(team, (latest) => latest.types?.forEach(({ id }) => setPick(latest, id, 'hard', undefined)));
      setOpened(false);
    });
  };

  return (
    <div class="section assignments">
      <div class="row wrap">
        <span class="grow team-label">Who gets what</span>
        <label class="row small"><input type="checkbox" checked={levels.length > 1} onClick={toggle} />Hard tasks apart</label>
        <Button small icon={Plus} onClick={() => openTypeDialog(team)}>Task type</Button>
      </div>
      {types.length === 0 ? <p class="muted">Add a task type, so that the lead can delegate.</p> : (
        <Table label={`Assignments of ${team.name}`}>
          <thead>
            <tr>
              <th>Task type</th>
              {levels.map((level) => <th key={level}>{levels.length > 1 ? LEVELS[level] : 'Goes to'}</th>)}
              <th><span class="unseen">Actions</span></th>
            </tr>
          </thead>
          <tbody>{types.map((type) => <TypeRow key={type.id} team={team} type={type} levels={levels} />)}</tbody>
        </Table>
      )}
      <Gaps team={team} />
    </div>
  );
}
