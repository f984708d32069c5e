import { Bot, ChevronDown, Folder } from 'lucide-preact';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { go, href, route } from '../app/router';
import { api } from '../server/api';
import { agents, projects, remember, teams } from '../server/live';
import { stored } from '../server/storage';
import type { Conversation } from '../server/types';
import { Empty } from '../ui/Empty';
import { DrawerButton } from '../ui/Page';
import { Editor } from './composer/Editor';
import { deliver } from './composer/send';
import { Settings, type Own } from './composer/Settings';
import { change } from './conversation';

const lastAgent = stored<string | null>('lastAgent', null);

export function NewChat(wanted: { projectId?: string; agentId?: string }): JSX.Element {
  const [agentId, setAgentId] = useState(wanted.agentId ?? lastAgent.peek());
  const [projectId, setProjectId] = useState(wanted.projectId);
  const [own, setOwn] = useState<Own>({});
  const usable = agents.value.filter(({ status }) => status !== 'disabled');
  const agent = usable.find(({ id }) => id === agentId) ?? usable[0];
  const project = projects.value.find(({ id }) => id === projectId);
  const bar = <header class="bar"><DrawerButton /><h1>New chat</h1></header>;

  if (!agent) {
    return (
      <>
        {bar}
        <Empty icon={Bot} title="Every agent is disabled" action={<a class="button primary" href={href('team')}>Go to the team</a>}>
          Enable one, or make another, to start a chat.
        </Empty>
      </>
    );
  }

  const team = teams.value.find(({ lead }) => lead === agent.id);
  const send = async (): Promise<void> => {
    const here = route.value;
    const id = await deliver('new', 'steer', async (firstId) => {
      // A retry finds the conversation of the first try, unless it is now for another agent or project.
      const made = await api.post<Conversation>('/api/v1/conversations', {
        agentId: agent.id, project: project?.id, requestId: [firstId, agent.id, project?.id].join(), ...own,
      });
      remember(made);
      const wish = { model: own.model ?? null, thinking: own.thinking ?? null, tier: own.tier ?? null };
      if ((['model', 'thinking', 'tier'] as const).some((key) => wish[key] !== (made.own[key] ?? null))) await change(made.id, wish);
      return made.id;
    });
    lastAgent.value = agent.id;
    if (id && route.value === here) go('chat', id);
  };

  return (
    <>
      {bar}
      <div class="new-chat">
        <div class="stack">
          <h2>What shall we work on?</h2>
          <div class="row wrap">
            <label class="new-chat-choice">
              <Bot size={15} aria-hidden />
              <select
                aria-label="Agent" value={agent.id}
                onChange={({ currentTarget }) => {
                  setAgentId(currentTarget.value);
                  setOwn({});
                }}
              >
                {agents.value.map(({ id, name, status }) => (
                  <option key={id} value={id} disabled={status === 'disabled'}>{name}{status === 'disabled' && ' (disabled)'}</option>
                ))}
              </select>
              <ChevronDown size={14} aria-hidden />
            </label>
            <label class="new-chat-choice">
              <Folder size={15} aria-hidden />
              <select aria-label="Project" value={project?.id ?? ''} onChange={({ currentTarget }) => setProjectId(currentTarget.value)}>
                <option value="">No project</option>
                {projects.value.map(({ id, name }) => <option key={id} value={id}>{name}</option>)}
              </select>
              <ChevronDown size={14} aria-hidden />
            </label>
          </div>
          <Editor draftKey="new" placeholder={`Message ${agent.name}`} onSend={() => void send()}>
            <Settings agent={agent} own={own} onChange={setOwn} />
          </Editor>
          <p class="muted small">
            {agent.name}{team && ` leads ${team.name}, and`} works in {project ? <code>{project.cwd}</code> : 'its own workspace'}.
          </p>
        </div>
      </div>
    </>
  );
}
