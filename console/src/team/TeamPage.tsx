// The roles page: the agents, the teams that they form, and the engines that run them.
import { Plus, Users } from 'lucide-preact';
import type { JSX } from 'preact';
import { href, route } from '../app/router';
import { agents } from '../server/live';
import { Button } from '../ui/Button';
import { Empty } from '../ui/Empty';
import { Page, Section } from '../ui/Page';
import { AgentCard } from './AgentCard';
import { openAgentDialog } from './AgentDialog';
import { saving, shownTeams } from './edits';
import { Engines } from './Engines';
import { TeamCard } from './TeamCard';
import { openTeamDialog } from './TeamDialog';
import './team.css';

function Roles(): JSX.Element {
  return (
    <div class="roles" aria-busy={saving.value}>
      <Section title="Agents" actions={<Button small icon={Plus} onClick={() => openAgentDialog()}>New agent</Button>}>
        {agents.value.length === 0 && <p class="muted">None yet. <a href={href('start')}>Set up the first</a> in two steps.</p>}
        <ul class="agent-cards">{agents.value.map((agent) => <AgentCard key={agent.id} agent={agent} />)}</ul>
      </Section>
      <Section title="Teams" actions={<Button small icon={Plus} onClick={() => openTeamDialog()}>New team</Button>}>
        {shownTeams.value.map((team) => <TeamCard key={team.id} team={team} />)}
        {shownTeams.value.length === 0 && (
          <div class="card">
            <Empty icon={Users} title="No teams yet" action={<Button kind="primary" onClick={() => openTeamDialog()}>Create a team</Button>}>
              You talk to a lead. It hands each task to the right member, and reads the report.
            </Empty>
          </div>
        )}
      </Section>
    </div>
  );
}

export function TeamPage(): JSX.Element {
  const engines = route.value[1] === 'engines';
  const tabs = (
    <nav class="tabs" aria-label="Agents and teams">
      <a href={href('team')} aria-current={engines ? undefined : 'page'}>Roles</a>
      <a href={href('team', 'engines')} aria-current={engines ? 'page' : undefined}>Engines</a>
    </nav>
  );
  return <Page title="Agents and teams" tabs={tabs}>{engines ? <Engines /> : <Roles />}</Page>;
}
