import { Bot, CornerLeftUp, Folder, Network, PanelRight, UserRound, UsersRound } from 'lucide-preact';
import type { JSX } from 'preact';
import { href } from '../app/router';
import type { Conversation } from '../server/types';
import { IconButton } from '../ui/Button';
import { Menu } from '../ui/Menu';
import { Badge } from '../ui/Notice';
import { DrawerButton } from '../ui/Page';
import { attempt } from '../ui/toast';
import { actionsFor, change, isSubagent, leadsTeam, titleOf } from './conversation';
import { panel, togglePanel } from './panels';

interface Props {
  conversation: Conversation;
  /** undefined if it has no rounds to show. */
  rounds: boolean | undefined;
  onRounds: (rounds: boolean) => void;
}

export function TopBar({ conversation, rounds, onRounds }: Props): JSX.Element {
  const { id, agentName, projectName, cwd, source, parentId, status, leadMode } = conversation;
  const above = source?.leadSessionId ?? parentId;
  const leading = leadsTeam(conversation) && status !== 'archived' && {
    label: leadMode ? 'Work without the team' : 'Lead the team',
    icon: leadMode ? UserRound : UsersRound,
    run: () => attempt(change(id, { leadMode: !leadMode })),
  };

  return (
    <header class="bar chat-bar">
      <DrawerButton />
      <div class="chat-heading grow">
        <h1 class="clip" title={titleOf(conversation)}>{titleOf(conversation)}</h1>
        <div class="row muted small">
          {agentName && <span class="chat-fact"><Bot size={14} aria-hidden /><span class="clip">{agentName}</span></span>}
          {projectName && <span class="chat-fact" title={cwd ?? undefined}><Folder size={14} aria-hidden /><span class="clip">{projectName}</span></span>}
          {status === 'archived' && <Badge>Archived</Badge>}
        </div>
      </div>
      {above && (
        <a class="button small" href={href('chat', above)}><CornerLeftUp size={14} aria-hidden />{source ? 'Lead' : 'Parent'}</a>
      )}
      {rounds !== undefined && (
        <div class="chat-switch" role="group" aria-label="View">
          <button type="button" aria-pressed={!rounds} onClick={() => onRounds(false)}>Transcript</button>
          <button type="button" aria-pressed={rounds} onClick={() => onRounds(true)}>Rounds</button>
        </div>
      )}
      <IconButton id="toggle-subagents" small icon={Network} label="Sub-agents" aria-pressed={panel.value === 'subagents'} onClick={() => togglePanel('subagents')} />
      <IconButton id="toggle-side" small icon={PanelRight} label="Side panel" aria-pressed={panel.value === 'side'} onClick={() => togglePanel('side')} />
      {!isSubagent(conversation) && <Menu label="Conversation actions" items={[leading, ...actionsFor(conversation)]} />}
    </header>
  );
}
