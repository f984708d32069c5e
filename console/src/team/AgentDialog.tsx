import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { api, path } from '../server/api';
import { refresh } from '../server/live';
import type { Agent, Tier } from '../server/types';
import { FormDialog, openDialog } from '../ui/Dialog';
import { Field, type Values } from '../ui/Field';
import { Notice } from '../ui/Notice';
import { changed } from './edits';
import { LOGIN, suggest, useModels } from './models';
import { ModelSelect } from './ModelSelect';
import { ThinkingSelect } from './ThinkingSelect';

const TIERS: Record<Tier, { title: string; hint: string }> = {
  plan: { title: 'Plan', hint: 'It reads its workspace, and cannot change it.' },
  workspace: { title: 'Workspace', hint: 'It edits its workspace, and asks about other hosts.' },
  full: { title: 'Full', hint: 'It edits its workspace, and reaches any public host.' },
};

interface Props {
  agent: Agent | undefined;
  onMade?: (agent: Agent) => void;
  onClose: () => void;
}

function AgentDialog({ agent, onMade, onClose }: Props): JSX.Element {
  const config = agent?.config;
  const [engineName, setEngineName] = useState(config?.engine ?? 'native');
  const [chosenModel, setModel] = useState(config?.model);
  const [chosenTier, setTier] = useState(config?.tier ?? 'workspace');
  const { models, engines } = useModels(engineName);
  const engine = engines.find(({ name }) => name === engineName);
  const model = chosenModel ?? (engineName === 'native' ? suggest(models) : LOGIN.value);
  const tiers = engine?.tiers ?? Object.keys(TIERS) as Tier[];
  const tier = tiers.includes(chosenTier) ? chosenTier : tiers[0] ?? chosenTier;

  const save = async ({ name = '', role = '', prompt = '', thinking = '', workspace = '', hosts = '' }: Values): Promise<void> => {
    const wanted = changed<Record<string, unknown>>(
      { model: null, systemPrompt: null, role: '', thinking: null, tier: 'workspace', workspace: '', allowHosts: [], ...config },
      {
        model, tier, systemPrompt: prompt, role: role.trim(), thinking: thinking || null, workspace: workspace.trim(),
        allowHosts: hosts.split(/[\s,]+/).filter(Boolean),
      },
    );
    if (agent) {
      if (Object.keys(wanted).length > 0) await api.put(path`/agents/${agent.id}`, wanted);
      return refresh();
    }
    const made = await api.post<Agent>('/agents', { ...wanted, name: name.trim(), ...(engineName !== 'native' && { engine: engineName }) });
    await refresh();
    onMade?.(made);
  };

  return (
    <FormDialog wide title={agent ? `Edit ${agent.name}` : 'New agent'} submit={agent ? 'Save' : 'Create'} onClose={onClose} onSubmit={save}>
      <div class="field-pair">
        <Field label="Name" hint="The name and the engine cannot be changed later.">
          <input name="name" required maxLength={128} autocomplete="off" disabled={!!agent} defaultValue={agent?.name} />
        </Field>
        <Field label="Role" hint="One line that tells a lead what it is for.">
          <input name="role" maxLength={200} autocomplete="off" placeholder="Writes and tests code" defaultValue={config?.role} />
        </Field>
        <Field label="Engine">
          <select
            value={engineName} disabled={!!agent}
            onChange={({ currentTarget }) => {
              setEngineName(currentTarget.value);
              setModel(undefined);
            }}
          >
            {!engine && <option value={engineName}>{engineName}</option>}
            {engines.map(({ name, title, state }) => (
              <option key={name} value={name}>{title}{state === 'missing' && ' (not installed)'}</option>
            ))}
          </select>
        </Field>
        <Field label="Model"><ModelSelect value={model} engine={engineName} onChange={setModel} /></Field>
      </div>
      {engine?.state === 'missing' && <Notice tone="warning">Install {engine.title} under Engines before this agent’s first turn.</Notice>}
      {engineName !== 'native' && /^login(:|$)/.test(model) && (
        <Notice>
          With a login, its commands can read the account’s tokens, and no daily cap counts its spend.
          Use a provider’s model for an agent that reads text from strangers.
        </Notice>
      )}
      <Field label="Prompt">
        <textarea name="prompt" rows={4} placeholder="How it should work" defaultValue={config?.systemPrompt} />
      </Field>
      <div class="field-pair">
        <Field label="Tier" hint={TIERS[tier].hint}>
          <select value={tier} onChange={({ currentTarget }) => setTier(currentTarget.value as Tier)}>
            {tiers.map((each) => <option key={each} value={each}>{TIERS[each].title}</option>)}
          </select>
        </Field>
        <Field label="Thinking"><ThinkingSelect initial={config?.thinking} empty="The model’s default" /></Field>
        <Field label="Workspace" hint="A folder on the server, or empty for one of its own.">
          <input name="workspace" spellcheck={false} autocomplete="off" defaultValue={config?.workspace} />
        </Field>
        <Field label="Hosts" hint="Reached without asking, such as npm, pip or *.example.org.">
          <input name="hosts" spellcheck={false} autocomplete="off" defaultValue={config?.allowHosts?.join(', ')} />
        </Field>
      </div>
    </FormDialog>
  );
}

/** Without an agent, it makes one. */
export function openAgentDialog(agent?: Agent, onMade?: (agent: Agent) => void): void {
  openDialog((close) => <AgentDialog agent={agent} onMade={onMade} onClose={close} />);
}
