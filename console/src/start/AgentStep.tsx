// The wizard's second step: an agent that needs no more than a click.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { go } from '../app/router';
import { api } from '../server/api';
import { useAction } from '../server/hooks';
import { agents, refresh } from '../server/live';
import type { Agent, AgentConfig } from '../server/types';
import { suggest, useModels } from '../team/models';
import { ModelSelect } from '../team/ModelSelect';
import { Button } from '../ui/Button';
import { Field, valuesOf } from '../ui/Field';
import { Notice } from '../ui/Notice';
import { Choices } from './Choices';

interface Preset {
  value: string;
  title: string;
  note: string;
  config: Omit<AgentConfig, 'name' | 'model'>;
}

const PRESETS: [Preset, ...Preset[]] = [
  {
    value: 'assistant', title: 'Assistant', note: 'Helps with questions and everyday work.',
    config: {
      role: 'Helps with everyday work',
      systemPrompt: 'You are a capable assistant. Be brief and direct, and use your tools to check things instead of guessing.',
    },
  },
  {
    value: 'coder', title: 'Coder', note: 'Writes code. Can reach npm, pip and GitHub.',
    config: {
      role: 'Writes and tests code',
      systemPrompt: 'You are a careful engineer. Read the code first, make the smallest change that does the task, and run the tests.',
      allowHosts: ['npm', 'pip', 'github'],
    },
  },
  {
    value: 'reviewer', title: 'Reviewer', note: 'Reads your files, and changes nothing.',
    config: {
      role: 'Reads code, and changes nothing',
      systemPrompt: 'You review code. Report real faults first, each with its file and line.',
      tier: 'plan',
    },
  },
];

function freeName(base: string): string {
  let name = base;
  for (let number = 2; agents.value.some((agent) => agent.name === name); number++) name = `${base}-${number}`;
  return name;
}

export function AgentStep({ provider, onBack }: { provider: string; onBack: () => void }): JSX.Element {
  const { models } = useModels();
  const [preset, setPreset] = useState(PRESETS[0]);
  const [name, setName] = useState(() => freeName(preset.value));
  const [model, setModel] = useState(() => suggest(models.filter((each) => each.provider === provider)));
  const action = useAction();

  const choose = (value: string): void => {
    if (name === freeName(preset.value)) setName(freeName(value));
    setPreset(PRESETS.find((each) => each.value === value) ?? preset);
  };
  const create = async (workspace = ''): Promise<void> => {
    const { id } = await api.post<Agent>('/agents', { ...preset.config, name: name.trim(), model, workspace: workspace.trim() });
    await refresh();
    go('new', '-', id);
  };

  return (
    <form
      class="stack"
      onSubmit={(event) => {
        event.preventDefault();
        const { workspace } = valuesOf(event.currentTarget);
        void action.run(() => create(workspace));
      }}
    >
      <Choices label="Kind of agent" value={preset.value} options={PRESETS} onChange={choose} />
      <div class="field-pair">
        <Field label="Name">
          <input required maxLength={128} autocomplete="off" value={name} onInput={({ currentTarget }) => setName(currentTarget.value)} />
        </Field>
        <Field label="Model"><ModelSelect value={model} onChange={setModel} /></Field>
      </div>
      <Field label="Workspace" hint="A folder on the server. Leave it empty to give the agent a new one.">
        <input name="workspace" placeholder="/home/you/project" spellcheck={false} autocomplete="off" />
      </Field>
      {action.error && <Notice tone="danger">{action.error}</Notice>}
      <div class="actions">
        <Button onClick={onBack}>Back</Button>
        <Button type="submit" kind="primary" disabled={action.busy}>Create and chat</Button>
      </div>
    </form>
  );
}
