// Groups a lead's turns into rounds. Tasks and reports are joined by the executor's id, never by their text.
import type { Schemas } from '../server/types';
import type { Turn } from './turns';

export type Delegation = Schemas['Delegation'];

/** One spell of an executor's work. A lead can give the same executor another task. */
export interface Run {
  kind: 'run';
  session: string;
  role: string;
  task: string;
  /** Only the latest run of its executor is the one that the delegation describes. */
  latest: boolean;
  /** The status in its report, once the lead has that. */
  reported?: string;
}

export interface Report {
  kind: 'report';
  session: string;
  role: string;
  task: string;
  status: string;
  text: string;
}

export type Step = Run | Report | { kind: 'reply' | 'steer' | 'refusal' | 'ending'; text: string };

export interface Round {
  id: string;
  at: string;
  /** Absent if no user began it, or if its start is on an earlier page. */
  message?: string;
  steps: Step[];
}

const ENDINGS: Record<string, string> = {
  cancelled: 'The lead’s turn was stopped.',
  failed: 'The lead’s turn failed.',
  interrupted: 'The server stopped during the lead’s turn.',
};

/** Sub-agents that are not among the executors are the lead's own, and are left to the transcript. */
export function roundsOf(turns: Turn[], isExecutor: (id: string) => boolean): Round[] {
  const rounds: Round[] = [];
  const runs = new Map<string, Run>();
  const finished = new Map<string, Pick<Report, 'role' | 'task' | 'text'>>();

  for (const turn of turns) {
    let round = rounds.at(-1);
    if (!round || turn.origin === 'user') {
      round = { id: turn.id, at: turn.at, message: turn.origin === 'user' ? turn.text : undefined, steps: [] };
      rounds.push(round);
    }
    const { steps } = round;
    /** What has streamed since the last whole model call, which a retry voids. */
    let open: { kind: 'reply'; text: string } | undefined;

    for (const event of turn.events) {
      if (event.type === 'text_delta') {
        if (!open) steps.push(open = { kind: 'reply', text: '' });
        open.text += event.text;
      } else if (event.type === 'response' || event.type === 'agent_retry' || event.type === 'tool_use_start') {
        if (open && event.type === 'agent_retry') open.text = '';
        open = undefined;
      } else if (event.type === 'steered' && event.origin === 'user') {
        steps.push({ kind: 'steer', text: event.text });
        open = undefined;
      } else if (event.type === 'tool_result' && event.isError && event.name.endsWith('muster_delegate')) {
        steps.push({ kind: 'refusal', text: event.content });
      } else if (event.type === 'subagent_started' && isExecutor(event.subagentId)) {
        const run: Run = { kind: 'run', session: event.subagentId, role: event.subagentType, task: event.description, latest: true };
        const earlier = runs.get(run.session);
        if (earlier) earlier.latest = false;
        runs.set(run.session, run);
        steps.push(run);
      } else if (event.type === 'subagent_finished') {
        finished.set(event.subagentId, { role: event.subagentType, task: event.description, text: event.report });
      } else if (event.type === 'report') {
        const { session, status } = event;
        const run = runs.get(session);
        if (run) run.reported = status;
        steps.push({ kind: 'report', session, status, role: 'A member', task: '', text: '', ...finished.get(session) });
      }
    }
    const ending = ENDINGS[turn.status];
    if (ending) steps.push({ kind: 'ending', text: `${ending} ${turn.error ?? ''}` });
  }
  return rounds;
}
