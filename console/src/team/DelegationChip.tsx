import { ArrowUpRight, Square } from 'lucide-preact';
import type { JSX } from 'preact';
import { href } from '../app/router';
import { stop } from '../chat/subagents/actions';
import { teams, work } from '../server/live';
import type { Work } from '../server/types';
import { Button } from '../ui/Button';
import { duration } from '../ui/format';
import { Badge, Spinner, type Tone } from '../ui/Notice';
import { attempt } from '../ui/toast';
import { Avatar } from './Avatar';
import type { Delegation, Run } from './grouping';

type Label = [text: string, tone: Tone];

const STATUSES: Record<Delegation['status'], Label> = {
  queued: ['Queued', 'neutral'],
  running: ['Running', 'accent'],
  done: ['Done', 'success'],
  failed: ['Failed', 'danger'],
  unconfirmed: ['Unconfirmed', 'warning'],
  cancelled: ['Cancelled', 'neutral'],
  'interrupted-lead': ['Interrupted by the lead', 'neutral'],
  'interrupted-user': ['Interrupted by you', 'neutral'],
};

export function StatusBadge({ status }: { status: Delegation['status'] | undefined }): JSX.Element {
  const [text, tone]: Label = status ? STATUSES[status] : ['Replaced by a later task', 'neutral'];
  return <Badge tone={tone}>{text}</Badge>;
}

/** The live stream knows sooner than the board what holds up a task. */
function holdUp({ status, condition }: Delegation, now: Work | undefined): Label | undefined {
  if (status !== 'running') return undefined;
  if (now?.stopping) return ['Stopping', 'neutral'];
  if (now?.retryWaiting) return [`Awaiting continuation ${/\d+\/\d+/.exec(condition ?? '')?.[0] ?? ''}`, 'warning'];
  if (now?.pending) return ['Waiting for you', 'warning'];
  return now?.suspect ? ['May be stuck', 'warning'] : undefined;
}

function typeName({ leadProfileId, type }: Delegation): string {
  return teams.value.find(({ lead }) => lead === leadProfileId)?.types?.find(({ id }) => id === type)?.name ?? type;
}

function remark({ status, reason }: Delegation): string | null {
  if (status === 'queued') return 'It starts when the lead’s turn ends.';
  if (status === 'unconfirmed' && reason === 'restart') return 'The server stopped while it ran, so its work may be half done.';
  return ['failed', 'unconfirmed', 'cancelled'].includes(status) ? reason : null;
}

/** delegation is absent for a run that a later task has followed. */
export function DelegationChip({ run, delegation }: { run: Run; delegation?: Delegation }): JSX.Element {
  const { session, role, task, reported } = run;
  const status = delegation?.status ?? reported;
  const now = work.value[session];
  const held = delegation && holdUp(delegation, now);
  const unreported = delegation?.reportWaiting === true || (!reported && ['done', 'failed', 'unconfirmed'].includes(status ?? ''));
  const note = delegation && remark(delegation);
  const facts = [
    role, delegation && typeName(delegation), delegation?.hard && 'hard', delegation?.supplemental && 'taken up by you', status === 'running' && now?.tool,
    delegation?.endedAt && status !== 'cancelled' && duration(Date.parse(delegation.endedAt) - Date.parse(delegation.acceptedAt)),
  ];

  return (
    <div class="delegation" role="group" aria-label={`Task for ${role}: ${task}`}>
      <Avatar name={role} />
      <div class="grow">
        <p class="delegation-task">{task}</p>
        <p class="muted small">{facts.filter(Boolean).join(' · ')}</p>
        {note && <p class="muted small">{note}</p>}
      </div>
      <div class="row wrap">
        <span class="row wrap" aria-live="polite">
          {status === 'running' && !held && <span class="row" aria-hidden><Spinner label="Running" /></span>}
          {held ? <Badge tone={held[1]}>{held[0]}</Badge> : <StatusBadge status={status} />}
          {unreported && <Badge tone="warning">Unreported</Badge>}
        </span>
        {delegation?.endedAt === null && (
          <Button small icon={Square} disabled={now?.stopping} onClick={() => attempt(stop(session))}>Stop</Button>
        )}
        <a class="button quiet small" href={href('chat', session)}>Open<ArrowUpRight size={14} aria-hidden /></a>
      </div>
    </div>
  );
}
