import { Bot } from 'lucide-preact';
import type { JSX } from 'preact';
import { duration } from '../../ui/format';
import { Badge, Spinner, type Tone } from '../../ui/Notice';
import type { Subagent } from './list';
import './subagents.css';

const STATUSES: Record<Subagent['status'], [string, Tone]> = {
  running: ['Running', 'accent'],
  waiting_input: ['Has a question', 'warning'],
  done: ['Done', 'success'],
  failed: ['Failed', 'danger'],
  cancelled: ['Stopped', 'neutral'],
  interrupted: ['Interrupted', 'warning'],
  max_turns: ['Out of steps', 'warning'],
};

export type Facts = Pick<Subagent, 'description' | 'type' | 'name'> & Partial<Pick<Subagent, 'status' | 'toolCallCount' | 'elapsedMs'>>;

export function StatusBadge({ status }: Pick<Subagent, 'status'>): JSX.Element {
  const [label, tone] = STATUSES[status];
  return <Badge tone={tone}>{label}</Badge>;
}

export function figures({ name, type, toolCallCount, elapsedMs = 0 }: Facts): string {
  return [
    name ?? type,
    toolCallCount && `${toolCallCount} tool call${toolCallCount === 1 ? '' : 's'}`,
    elapsedMs >= 1000 && duration(elapsedMs),
  ].filter(Boolean).join(' · ');
}

/** The button that opens a sub-agent. */
export function Summary({ facts, onOpen }: { facts: Facts; onOpen: () => void }): JSX.Element {
  return (
    <button type="button" class="subagent-summary" aria-haspopup="dialog" onClick={onOpen}>
      <span class="subagent-icon" aria-hidden>{facts.status === 'running' ? <Spinner label="Running" /> : <Bot size={16} />}</span>
      <span class="grow">
        <bdi class="clip subagent-title">{facts.description}</bdi>
        <span class="clip muted small">{figures(facts)}</span>
      </span>
      {facts.status && <StatusBadge status={facts.status} />}
    </button>
  );
}
