// Thins a lead's transcript into rounds. Tasks and reports are joined by the executor's id, never by their text.
import type { Row } from '../chat/transcript/log';
import type { Schemas } from '../server/types';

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
  reported?: Delegation['status'];
}

export interface Report {
  kind: 'report';
  role: string;
  task: string;
  status: Delegation['status'];
  text: string;
}

export type Step = { key: string } & (
  | Run | Report
  | { kind: 'round'; at: string }
  | { kind: 'refusal'; text: string }
  /** Shown as the transcript shows it. */
  | { kind: 'row'; row: Row }
);

function isKept({ part }: Row): boolean {
  if (part.kind === 'user') return (part.origin ?? 'user') === 'user';
  if (part.kind === 'note') return part.topic === 'stop' || part.topic === 'warning';
  return part.kind === 'text' || part.kind === 'failure';
}

/** Sub-agents that are not executors are the lead's own, and are left to the transcript. */
export function stepsOf(rows: Row[], isExecutor: (id: string) => boolean): Step[] {
  const steps: Step[] = [];
  const runs = new Map<string, Run>();
  const finished = new Map<string, Pick<Report, 'role' | 'task' | 'text'>>();

  for (const row of rows) {
    const { key, part, at } = row;
    if (isKept(row)) {
      if (part.kind === 'user' && !part.steered) steps.push({ kind: 'round', key: `round:${key}`, at });
      steps.push({ kind: 'row', key, row });
    } else if (part.kind === 'tool' && part.name.endsWith('muster_delegate') && part.result?.isError) {
      steps.push({ kind: 'refusal', key, text: part.result.content });
    } else if (part.kind === 'subagent') {
      const { subagentId: session, subagentType: role, description: task, prompt, report } = part.run;
      if (report !== undefined) finished.set(session, { role, task, text: report });
      // Only the start of a run has the prompt.
      if (prompt === undefined || !isExecutor(session)) continue;
      const run: Step & Run = { kind: 'run', key, session, role, task, latest: true };
      const earlier = runs.get(session);
      if (earlier) earlier.latest = false;
      runs.set(session, run);
      steps.push(run);
    } else if (part.kind === 'note' && part.session && part.reported) {
      const run = runs.get(part.session);
      if (run) run.reported = part.reported;
      steps.push({ kind: 'report', key, status: part.reported, role: 'a member', task: '', text: '', ...finished.get(part.session) });
    }
  }
  return steps;
}
