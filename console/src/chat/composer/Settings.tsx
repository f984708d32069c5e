// A conversation's own model, thinking and tier.
import { Brain, Eye, ShieldAlert, ShieldCheck } from 'lucide-preact';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { useResource } from '../../server/hooks';
import type { Agent, Conversation, Items, Schemas, Tier } from '../../server/types';
import { ModelSelect } from '../../team/ModelSelect';
import { Button } from '../../ui/Button';
import { FormDialog, openDialog } from '../../ui/Dialog';
import { Field } from '../../ui/Field';

export type Own = Omit<Conversation['own'], 'leadMode'>;

const EFFORTS = ['off', 'low', 'medium', 'high'];
const TIERS = {
  plan: { label: 'Plan', icon: Eye, about: 'The agent can read the workspace, but not change it.' },
  workspace: { label: 'Workspace', icon: ShieldCheck, about: 'The agent works freely in its sandbox, and asks before it reaches a host that is not listed.' },
  full: { label: 'Full', icon: ShieldAlert, about: 'The agent works freely in its sandbox, and may reach any public host.' },
};

interface Props {
  agent: Agent;
  own: Own;
  onChange: (values: Own) => Promise<void> | void;
}

function SettingsDialog({ agent: { config }, own, onChange, onClose }: Props & { onClose: () => void }): JSX.Element {
  const [model, setModel] = useState(own.model ?? '');
  const [tier, setTier] = useState<Tier | ''>(own.tier ?? '');
  const engines = useResource<Items<Schemas['Engine']>>(config.engine ? '/api/v1/engines' : null);
  const tiers = engines.data?.items.find(({ name }) => name === config.engine)?.tiers ?? Object.keys(TIERS) as Tier[];
  const usual = config.tier ?? 'workspace';

  return (
    <FormDialog
      title="Model, thinking and tier" submit="Apply" onClose={onClose}
      onSubmit={async ({ thinking = '' }) => onChange({ model: model || null, thinking: thinking || null, tier: tier || null })}
    >
      <p class="muted">For this conversation only, from its next turn.</p>
      <Field label="Model">
        <ModelSelect value={model} onChange={setModel} engine={config.engine} empty={`The agent's (${config.model})`} />
      </Field>
      <Field label="Thinking">
        <select name="thinking">
          <option value="">The agent's{config.thinking && ` (${config.thinking})`}</option>
          {EFFORTS.map((each) => <option key={each} value={each} selected={each === own.thinking}>{each.charAt(0).toUpperCase() + each.slice(1)}</option>)}
        </select>
      </Field>
      <Field label="Tier" hint={TIERS[tier || usual].about}>
        <select value={tier} onChange={({ currentTarget }) => setTier(currentTarget.value as Tier | '')}>
          <option value="">The agent's ({usual})</option>
          {tiers.map((each) => <option key={each} value={each}>{TIERS[each].label}</option>)}
        </select>
      </Field>
    </FormDialog>
  );
}

export function Settings(props: Props): JSX.Element {
  const { agent: { config }, own } = props;
  const thinking = own.thinking ?? config.thinking;
  const { label, icon: TierIcon } = TIERS[own.tier ?? config.tier ?? 'workspace'];
  return (
    <Button
      small kind="quiet" class="composer-settings" title="Model, thinking and tier"
      onClick={() => openDialog((close) => <SettingsDialog {...props} onClose={close} />)}
    >
      <span class="unseen">Model: </span>
      <span class="clip">{(own.model ?? config.model).replace(/^([^/]*\/|login:)/, '').replace(/^login$/, 'Its own login')}</span>
      {thinking && <><Brain size={14} aria-hidden /><span class="unseen">thinking: </span><span class="composer-detail">{thinking}</span></>}
      <TierIcon size={14} aria-hidden />
      <span class="unseen">tier: </span>
      <span class="composer-detail">{label}</span>
    </Button>
  );
}
