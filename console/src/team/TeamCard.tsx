import { MessageSquare, Pencil, Trash2 } from 'lucide-preact';
import type { JSX } from 'preact';
import { go } from '../app/router';
import type { Team } from '../server/types';
import { Button } from '../ui/Button';
import { confirm } from '../ui/Dialog';
import { Menu } from '../ui/Menu';
import { Badge, Notice } from '../ui/Notice';
import { Assignments } from './Assignments';
import { editTeams } from './edits';
import { agentOf } from './seats';
import { Slot } from './Slot';
import { openTeamDialog } from './TeamDialog';

export function TeamCard({ team }: { team: Team }): JSX.Element {
  const { name, parallel = 1, members = [], assign = {} } = team;
  const lead = agentOf(team.lead);
  const remove = (): void => confirm(`Remove ${name}?`, 'Its table is lost. Its agents and their chats stay.', 'Remove', () =>
    editTeams((list) => list.splice(0, list.length, ...list.filter(({ id }) => id !== team.id))));

  return (
    <article class="card stack" aria-label={name}>
      <div class="row">
        <div class="row wrap grow">
          <h3 class="clip">{name}</h3>
          {parallel > 1 && <Badge>{parallel} tasks at once</Badge>}
        </div>
        {lead && lead.status !== 'disabled' && (
          <Button small icon={MessageSquare} onClick={() => go('new', '-', lead.id)}>Talk to the lead</Button>
        )}
        <Menu
          label={`Actions for the team ${name}`}
          items={[
            { label: 'Name and tasks at once', icon: Pencil, run: () => openTeamDialog(team) },
            { label: 'Remove', icon: Trash2, danger: true, run: remove },
          ]}
        />
      </div>
      <div class="team-slots"><Slot team={team} seat="lead" /><Slot team={team} seat="member" /></div>
      {lead?.config.tier === 'plan' && <Notice tone="warning">A lead in the plan tier delegates nothing. Give {lead.name} another.</Notice>}
      {(members.length > 0 || Object.keys(assign).length > 0) && <Assignments team={team} />}
    </article>
  );
}
