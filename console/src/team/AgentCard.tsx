import { MessageSquare, Pause, Pencil, Play, Trash2 } from 'lucide-preact';
import type { JSX } from 'preact';
import { go } from '../app/router';
import { api, path } from '../server/api';
import { refresh } from '../server/live';
import type { Agent } from '../server/types';
import { IconButton } from '../ui/Button';
import { confirm } from '../ui/Dialog';
import { Menu } from '../ui/Menu';
import { Badge } from '../ui/Notice';
import { attempt } from '../ui/toast';
import { openAgentDialog } from './AgentDialog';
import { Avatar } from './Avatar';
import { shownTeams } from './edits';
import { draggable } from './seats';

export function AgentCard({ agent }: { agent: Agent }): JSX.Element {
  const { id, name, config: { role, model, engine = 'native', tier = 'workspace' } } = agent;
  const disabled = agent.status === 'disabled';
  const led = shownTeams.value.find(({ lead }) => lead === id);

  const toggle = (): void => attempt(api.post(path`/agents/${id}/${disabled ? 'enable' : 'disable'}`).then(refresh));
  const remove = (): void => confirm(
    `Delete ${name}?`, 'It leaves its teams, its turns stop and its chats are archived. Its workspace stays.', 'Delete',
    () => api.delete(path`/agents/${id}`).then(refresh),
  );

  return (
    <li class="card agent-card" aria-label={name} {...draggable({ agent })}>
      <div class="row">
        <Avatar name={name} lead={!!led} />
        <h3 class="grow clip" title={name}>{name}</h3>
        <span class="agent-card-buttons">
          <IconButton small icon={MessageSquare} label={`Chat with ${name}`} disabled={disabled} onClick={() => go('new', '-', id)} />
          <Menu
            label={`Actions for ${name}`}
            items={[
              { label: 'Edit', icon: Pencil, run: () => openAgentDialog(agent) },
              { label: disabled ? 'Enable' : 'Disable', icon: disabled ? Play : Pause, run: toggle },
              { label: 'Delete', icon: Trash2, danger: true, run: remove },
            ]}
          />
        </span>
      </div>
      {role && <p class="small">{role}</p>}
      <div class="row wrap">
        <span class="muted small clip" title={model}>{engine !== 'native' && `${engine} · `}{model.slice(model.indexOf('/') + 1)}</span>
        {tier !== 'workspace' && <Badge>{tier === 'plan' ? 'Read-only' : 'Any host'}</Badge>}
        {disabled && <Badge tone="warning">Disabled</Badge>}
      </div>
    </li>
  );
}
