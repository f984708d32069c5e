// The outside coding agents, and the terminals that install them and log them in.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { TerminalView } from '../panel/TerminalView';
import { api, path } from '../server/api';
import { useResource } from '../server/hooks';
import { agents } from '../server/live';
import type { Items, Schemas } from '../server/types';
import { Button } from '../ui/Button';
import { Dialog, openDialog } from '../ui/Dialog';
import { Loaded } from '../ui/Empty';
import { Badge, Notice, type Tone } from '../ui/Notice';
import { Section } from '../ui/Page';
import { attempt } from '../ui/toast';
import { forgetModels } from './models';

type Engine = Schemas['Engine'];
type Job = keyof typeof JOBS;

const JOBS = {
  install: { verb: 'Install', title: 'Install', about: 'It is fetched in a sandbox. A failure changes nothing.', done: 'It is installed.' },
  update: { verb: 'Update', title: 'Update', about: 'Agents at work keep the old version. A failure changes nothing.', done: 'It is up to date.' },
  login: { verb: 'Log in', title: 'Log in to', about: 'Open the address that it prints on any device, and enter or paste the code.', done: 'The login has finished.' },
};
const STATES: Record<Engine['state'], [string, Tone]> = {
  builtin: ['Built in', 'success'], installed: ['Installed', 'success'], missing: ['Not installed', 'neutral'], external: ['Your command', 'accent'],
};

function JobDialog({ engine, job, terminal, onExit, onClose }: {
  engine: Engine; job: Job; terminal: string; onExit: () => void; onClose: () => void;
}): JSX.Element {
  const [code, setCode] = useState<number | null>();
  const { title, about, done } = JOBS[job];
  const close = (): void => {
    // It may be gone already, which is as good.
    void api.delete(path`/api/v1/terminals/${terminal}`).catch(() => undefined).then(onExit);
    onClose();
  };
  return (
    <Dialog wide title={`${title} ${engine.title}`} onClose={close}>
      <p class="muted">{about}</p>
      <div class="engine-terminal">
        <TerminalView
          id={terminal}
          onExit={(ended) => {
            setCode(ended);
            onExit();
          }}
        />
      </div>
      <div role="status" hidden={code === undefined}>
        {code === 0 ? <Notice tone="success">{done}</Notice> : <Notice tone="warning">It did not finish. The output above says why.</Notice>}
      </div>
      <div class="actions"><Button kind={code === undefined ? undefined : 'primary'} onClick={close}>{code === undefined ? 'Stop' : 'Done'}</Button></div>
    </Dialog>
  );
}

function EngineCard({ engine, onChange }: { engine: Engine; onChange: () => void }): JSX.Element {
  const { name, title, state, version, untried } = engine;
  const [starting, setStarting] = useState(false);
  const users = agents.value.filter(({ config }) => (config.engine ?? 'native') === name).map((agent) => agent.name);
  const [stateText, tone] = STATES[state];
  const jobs = ({ builtin: [], missing: ['install'], installed: ['login', 'update'], external: ['login'] } as const)[state];

  const begin = async (job: Job): Promise<void> => {
    setStarting(true);
    const { id } = await api.post<Schemas['Terminal']>(path`/api/v1/engines/${name}/${job}`, {}).finally(() => setStarting(false));
    openDialog((close) => <JobDialog engine={engine} job={job} terminal={id} onExit={onChange} onClose={close} />);
  };

  return (
    <li class="card engine-card" aria-label={title}>
      <div class="row">
        <h3 class="grow clip">{title}</h3>
        <Badge tone={state === 'missing' && users.length > 0 ? 'warning' : tone}>{stateText}{state === 'installed' && ` ${version ?? ''}`}</Badge>
      </div>
      <div class="grow muted small">
        <p>{state === 'builtin' ? 'Works with every provider' : engine.command.join(' ') || engine.package}</p>
        {untried && <p>Its driver was never run against the real program.</p>}
        {users.length > 0 && <p>Runs {users.join(', ')}</p>}
      </div>
      <div class="row">
        {jobs.map((job) => <Button key={job} small onClick={() => starting || attempt(begin(job))}>{JOBS[job].verb}</Button>)}
      </div>
    </li>
  );
}

export function Engines(): JSX.Element {
  const engines = useResource<Items<Engine>>('/api/v1/engines');
  const onChange = (): void => {
    forgetModels();
    engines.reload();
  };
  return (
    <Section title="Engines" about="An engine runs an agent’s turns. Install one, log in or use a provider’s key, and choose it for a new agent.">
      <Loaded from={engines}>
        {({ items }) => <ul class="engine-cards">{items.map((engine) => <EngineCard key={engine.name} engine={engine} onChange={onChange} />)}</ul>}
      </Loaded>
    </Section>
  );
}
