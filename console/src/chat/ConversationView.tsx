import { CloudOff, SearchX, Trash2, X } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { href } from '../app/router';
import { api, path } from '../server/api';
import { agents, projects } from '../server/live';
import { stored } from '../server/storage';
import type { Conversation } from '../server/types';
import { Button, IconButton } from '../ui/Button';
import { Empty } from '../ui/Empty';
import { lazy } from '../ui/lazy';
import { Notice, Spinner } from '../ui/Notice';
import { DrawerButton } from '../ui/Page';
import { attempt } from '../ui/toast';
import { PendingCards } from './cards/PendingCards';
import { Composer } from './composer/Composer';
import { isSubagent, leadsTeam, setArchived, useConversation } from './conversation';
import { panel } from './panels';
import { SubagentsPanel } from './subagents/SubagentsPanel';
import { openTab } from './tabs';
import { TopBar } from './TopBar';
import { Transcript } from './transcript/Transcript';

const Rounds = lazy(async () => (await import('../team/Rounds')).Rounds);
const SidePanel = lazy(async () => (await import('../panel/SidePanel')).SidePanel);

const prefersRounds = stored('rounds', false);

function closePanel(): void {
  document.getElementById(`toggle-${panel.value ?? ''}`)?.focus();
  panel.value = null;
}

function Closed({ text, verb, run }: { text: string; verb?: string; run?: () => void }): JSX.Element {
  return <Notice><div class="row"><span class="grow">{text}</span>{verb && <Button small onClick={run}>{verb}</Button>}</div></Notice>;
}

/** The composer, or why there is none. */
function Foot({ conversation }: { conversation: Conversation }): JSX.Element {
  const { id, agentId, projectId, status } = conversation;
  const agent = agents.value.find((each) => each.id === agentId);
  if (status === 'archived') {
    if (!agent) return <Closed text="This conversation is archived, and its agent has been deleted." />;
    if (projectId && !projects.value.some((each) => each.id === projectId)) {
      return <Closed text="This conversation is archived, and its project has been removed." />;
    }
    return <Closed text="This conversation is archived." verb="Unarchive" run={() => setArchived(id, false)} />;
  }
  if (agent?.status === 'disabled') {
    return <Closed text={`${agent.name} is disabled, and takes no messages.`} verb="Enable" run={() => attempt(api.post(path`/agents/${agentId}/enable`))} />;
  }
  if (isSubagent(conversation)) return <Closed text="This is a sub-agent. Stop or resume it from its parent's panel of sub-agents." />;
  return <Composer conversation={conversation} />;
}

function Missing({ absence, error }: { absence?: string; error?: string }): JSX.Element {
  const action = <a class="button primary" href={href('new')}>Start a new chat</a>;
  if (absence === 'deleted') {
    return <Empty icon={Trash2} title="This conversation was deleted" action={action}>Its messages have been erased.</Empty>;
  }
  if (absence) {
    return <Empty icon={SearchX} title="There is no such conversation" action={action}>The link may be incomplete, or from another server.</Empty>;
  }
  if (error) return <Empty icon={CloudOff} title="This conversation could not be read">{error}</Empty>;
  return <div class="empty"><Spinner label="Loading" /></div>;
}

export function ConversationView({ id }: { id: string }): JSX.Element {
  const { conversation, ...lack } = useConversation(id);
  useEffect(() => openTab(id), [id]);

  if (!conversation) {
    return <><header class="bar"><DrawerButton /><h1>Conversation</h1></header><Missing {...lack} /></>;
  }
  const rounds = leadsTeam(conversation) && conversation.leadMode ? prefersRounds.value : undefined;
  return (
    <>
      <TopBar conversation={conversation} rounds={rounds} onRounds={(chosen) => (prefersRounds.value = chosen)} />
      <div class="chat-body" data-panel={panel.value !== null}>
        <div class="chat-column">
          {rounds ? <Rounds id={id} /> : <Transcript id={id} />}
          <div class="chat-foot">
            <div class="chat-cards"><PendingCards id={id} /></div>
            <Foot conversation={conversation} />
          </div>
        </div>
        {panel.value === 'side' && <SidePanel conversation={conversation} onClose={closePanel} />}
        {panel.value === 'subagents' && (
          <aside class="chat-aside" aria-label="Sub-agents">
            <div class="row"><h2 class="grow">Sub-agents</h2><IconButton small icon={X} label="Close the sub-agents" onClick={closePanel} /></div>
            <SubagentsPanel id={id} />
          </aside>
        )}
      </div>
    </>
  );
}
