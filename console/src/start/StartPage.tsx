// The first run: a provider, an agent, and then a chat.
import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { href } from '../app/router';
import { Page } from '../ui/Page';
import { AgentStep } from './AgentStep';
import { ProviderForm } from './ProviderForm';
import './start.css';

const STEPS = ['Provider', 'Agent', 'Chat'];

export function StartPage(): JSX.Element {
  const [provider, setProvider] = useState<string>();
  const heading = useRef<HTMLHeadingElement>(null);
  const step = provider ? 1 : 0;
  useEffect(() => heading.current?.focus(), [step]);

  return (
    <Page title="Welcome to Muster">
      <div class="wizard stack">
        <ol class="wizard-steps">
          {STEPS.map((title, index) => (
            <li key={title} aria-current={index === step ? 'step' : undefined} data-done={index < step}>{title}</li>
          ))}
        </ol>
        <div>
          <h2 ref={heading} tabIndex={-1}>{provider ? 'Create your agent' : 'Connect a model'}</h2>
          <p class="muted">
            {provider ? 'Choose a starting point. All but its name can be changed later.' : 'Choose the service that your agents think with.'}
          </p>
        </div>
        {provider ? <AgentStep provider={provider} onBack={() => setProvider(undefined)} /> : <ProviderForm onDone={setProvider} />}
        {!provider && (
          <p class="wizard-aside muted small">
            Have a subscription to Claude Code or Codex? <a href={href('team', 'engines')}>Use it as an engine</a>, with no key.
          </p>
        )}
      </div>
    </Page>
  );
}
