import { CornerDownRight, RotateCw } from 'lucide-preact';
import type { JSX } from 'preact';
import { useMemo, useRef } from 'preact/hooks';
import { href } from '../../app/router';
import { api, describe, path } from '../../server/api';
import { useResource } from '../../server/hooks';
import { conversations } from '../../server/live';
import type { Schemas } from '../../server/types';
import { IconButton } from '../../ui/Button';
import { FormDialog, openDialog } from '../../ui/Dialog';
import { Loaded } from '../../ui/Empty';
import type { Values } from '../../ui/Field';
import { bytes, duration } from '../../ui/format';
import { Badge, Notice } from '../../ui/Notice';
import { Section, Table } from '../../ui/Page';
import { toast } from '../../ui/toast';
import { capital, Choice, Facts, Figures, plural } from '../parts';
import { shares, tree, type Branch, type Process } from './tree';
import './processes.css';

type Status = Schemas['Status'];

const JOBS: Partial<Record<Process['role'], string>> = {
  supervisor: 'Starts and watches the rest',
  journald: 'Keeps the database',
  mgmtd: 'Serves the API and this console',
  channeld: 'Serves chats and channels',
  egressd: 'Holds the keys, and calls providers',
  proxy: 'Lets tools reach allowed hosts',
};

const percent = (share: number | undefined): string => (share === undefined ? '–' : `${Math.round(100 * share)}%`);
const uptime = (since: string): string => duration(Date.now() - Date.parse(since));
const isAgent = ({ role, parentConversation }: Process): boolean => role === 'agentd' && !parentConversation;

function nameOf(process: Process): string {
  if (process.role !== 'agentd') return process.role;
  return (isAgent(process) ? process.agent : process.subagent) ?? 'agent';
}

function askRestart(process: Process, done: () => void): void {
  const name = nameOf(process);
  const restart = async ({ now }: Values): Promise<void> => {
    if (isAgent(process)) await api.post(path`/api/v1/agents/${process.agentId ?? ''}/restart`, { now: now !== undefined });
    else await api.post(path`/api/v1/daemons/${process.role}/restart`);
    toast(`Restarted ${name}.`);
    done();
  };
  openDialog((close) => (
    <FormDialog title={`Restart ${name}?`} submit="Restart" onClose={close} onSubmit={restart}>
      <p>A new process takes its place, and running turns go on.</p>
      {isAgent(process) && (
        <Choice type="checkbox" name="now" label="Do not wait for its model calls" hint="They are cut off and made again." />
      )}
    </FormDialog>
  ));
}

function Job({ process }: { process: Process }): JSX.Element {
  const { role, conversation, turns } = process;
  if (isAgent(process)) return <>Agent{turns ? `, ${plural(turns, 'turn')} running` : ''}</>;
  if (!conversation) return <>{JOBS[role] ?? 'A sandbox'}</>;
  return (
    <>
      {role === 'agentd' ? 'Sub-agent in ' : 'Tools for '}
      <a href={href('chat', conversation)}>{conversations.value[conversation]?.title ?? 'a conversation'}</a>
    </>
  );
}

function Row({ process, depth, share, reload }: Branch & { share: number | undefined; reload: () => void }): JSX.Element {
  const { role, state, pid, restarts, memoryBytes } = process;
  const restartable = isAgent(process) || (role in JOBS && role !== 'supervisor');
  return (
    <tr>
      <th scope="row">
        <div class="process" style={{ '--depth': Math.max(depth - 1, 0) }}>
          {depth > 0 && <CornerDownRight size={14} aria-hidden />}
          <div class="grow">
            <bdi>{nameOf(process)}</bdi> {state !== 'ready' && <Badge tone="warning">{capital(state)}</Badge>}
            <div class="muted small"><Job process={process} /></div>
          </div>
        </div>
      </th>
      <td class="number muted wide-only">{pid || '–'}</td>
      <td class="number wide-only">{uptime(process.startedAt)}</td>
      <td class="number">{memoryBytes === undefined ? '–' : bytes(memoryBytes)}</td>
      <td class="number">{percent(share)}</td>
      <td class="number">{restarts > 0 ? <Badge tone="warning">{restarts}</Badge> : 0}</td>
      <td class="number">
        {restartable && (state === 'ready' || state === 'starting') && (
          <IconButton small icon={RotateCw} label={`Restart ${nameOf(process)}`} onClick={() => askRestart(process, reload)} />
        )}
      </td>
    </tr>
  );
}

function useShares(processes: Process[]): Map<number, number> {
  const last = useRef({ processes: [] as Process[], at: 0 });
  return useMemo(() => {
    const before = last.current;
    last.current = { processes, at: performance.now() };
    return shares(before.processes, processes, last.current.at - before.at);
  }, [processes]);
}

function Overview({ status, reload }: { status: Status; reload: () => void }): JSX.Element {
  const cpu = useShares(status.processes);
  return (
    <>
      {status.sandbox === 'off' && <Notice tone="warning">The sandbox is off: tools can do all that the server’s user can.</Notice>}
      {!status.limits && <Notice tone="warning">The supervisor does not answer, so its processes are not listed.</Notice>}
      {status.lanProblem && <Notice tone="warning">LAN port: {describe(status.lanProblem)}</Notice>}
      {status.webhookProblem && <Notice tone="warning">Webhook port: {describe(status.webhookProblem)}</Notice>}
      <Figures of={{
        'Up for': uptime(status.startedAt),
        Memory: bytes(status.processes.reduce((sum, { memoryBytes = 0 }) => sum + memoryBytes, 0)),
        Processor: percent(cpu.size > 0 ? [...cpu.values()].reduce((sum, share) => sum + share) : undefined),
        'Running turns': status.runningTurns,
      }}
      />
      <Section title="Processes" about="One that dies is started again. An agent has a process only while it is in use.">
        <div class="processes">
          <Table label="Processes">
            <thead>
              <tr>
                <th>Process</th>
                <th class="number wide-only">PID</th>
                <th class="number wide-only">Up for</th>
                <th class="number">Memory</th>
                <th class="number">CPU</th>
                <th class="number">Restarts</th>
                <th><span class="unseen">Actions</span></th>
              </tr>
            </thead>
            <tbody>
              {tree(status.processes).map((branch) => (
                <Row key={branch.process.instance ?? branch.process.pid} {...branch} share={cpu.get(branch.process.pid)} reload={reload} />
              ))}
            </tbody>
          </Table>
        </div>
      </Section>
      <Facts of={{
        Version: status.version,
        Sandbox: capital(status.sandbox),
        Limits: status.limits && status.limits + (status.limitsNote ? ` (${status.limitsNote})` : ''),
        'LAN port': status.lan,
        'Webhook port': status.webhook,
      }}
      />
    </>
  );
}

export function Processes(): JSX.Element {
  const status = useResource<Status>('/api/v1/status', { everyMs: 1000 });
  return <Loaded from={status}>{(data) => <Overview status={data} reload={status.reload} />}</Loaded>;
}
