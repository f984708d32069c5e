// A team's lead slot or member column. Its menus do all that dragging does.
import { ArrowLeftRight, Bot, Crown, Plus, UserMinus, Users } from 'lucide-preact';
import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { agents } from '../server/live';
import type { Team } from '../server/types';
import { Menu } from '../ui/Menu';
import { Badge } from '../ui/Notice';
import { attempt } from '../ui/toast';
import { openAgentDialog } from './AgentDialog';
import { Avatar } from './Avatar';
import { editTeam, shownTeams } from './edits';
import { draggable, dragged, obstacle, place, seated, unseat, type Seat } from './seats';

export function Slot({ team, seat }: { team: Team; seat: Seat }): JSX.Element {
  const element = useRef<HTMLDivElement>(null);
  const [over, setOver] = useState(false);
  const lead = seat === 'lead';
  const here = seated(team, seat);
  const move = dragged.value;
  const candidates = agents.value.filter((agent) => !here.includes(agent) && !obstacle(shownTeams.value, { agent }, team, seat));
  const welcome = move && !obstacle(shownTeams.value, move, team, seat);

  /** The row that has the focus is about to go. */
  const leaving = (run: () => void) => (): void => {
    element.current?.querySelector('button')?.focus();
    run();
  };
  const hover = (event: DragEvent): void => {
    if (!dragged.value) return;
    event.preventDefault();
    setOver(true);
  };

  return (
    <div
      ref={element} class="team-slot" role="group" aria-label={`${lead ? 'Lead' : 'Members'} of ${team.name}`}
      data-drop={move ? (welcome ? (over ? 'over' : 'open') : 'closed') : undefined}
      onDragEnter={hover} onDragOver={hover} onDragLeave={() => setOver(false)}
      onDrop={(event) => {
        event.preventDefault();
        setOver(false);
        if (dragged.value) place(dragged.value, team, seat);
        dragged.value = null;
      }}
    >
      <div class="row">
        <span class="grow team-label">{lead ? 'Lead' : 'Members'}</span>
        <Menu
          label={lead ? `Choose the lead of ${team.name}` : `Add a member to ${team.name}`}
          icon={lead && here.length > 0 ? ArrowLeftRight : Plus}
          items={[
            ...candidates.map((agent) => ({ label: agent.name, icon: Bot, run: () => place({ agent }, team, seat) })),
            { label: 'New agent…', icon: Plus, run: () => openAgentDialog(undefined, (agent) => place({ agent }, team, seat)) },
          ]}
        />
      </div>
      {here.length === 0 && (
        <p class="muted small">{lead ? 'The agent that you talk to.' : 'The agents that do the tasks.'} Drop {lead ? 'one' : 'them'} here.</p>
      )}
      <ul>
        {here.map((agent) => (
          <li key={agent.id} class="row" {...draggable({ agent, from: team.id })}>
            <Avatar name={agent.name} lead={lead} />
            <span class="grow clip">{agent.name}</span>
            {agent.status === 'disabled' && <Badge tone="warning">Disabled</Badge>}
            <Menu
              label={`${agent.name} in ${team.name}`}
              items={[
                {
                  label: lead ? 'Make a member' : 'Make the lead', icon: lead ? Users : Crown,
                  run: leaving(() => place({ agent }, team, lead ? 'member' : 'lead')),
                },
                {
                  label: 'Take out of the team', icon: UserMinus,
                  run: leaving(() => attempt(editTeam(team, (latest) => unseat(latest, agent)))),
                },
              ]}
            />
          </li>
        ))}
      </ul>
    </div>
  );
}
