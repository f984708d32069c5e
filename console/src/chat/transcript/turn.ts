// Folds one turn's events into the parts that are shown. Nothing that is given is changed.
import { textOf, type Change, type Image, type Message, type Run, type Step, type ToolResult, type TurnEvent } from './events';

export interface Said {
  kind: 'user';
  /** The turn's id, or a steering message's. References name it. */
  id: string;
  /** undefined until it has been fetched: the live stream lacks it. */
  text?: string;
  origin?: Message['origin'];
  images?: Image[];
  files: { name: string; size: number; error?: string }[];
  steered?: boolean;
}

export interface Call {
  kind: 'tool';
  id: string;
  name: string;
  input: unknown;
  /** The end of what it has printed, until there is a result. */
  live: string;
  result?: ToolResult;
}

export interface Remark {
  kind: 'note';
  topic: 'retry' | 'compaction' | 'question' | 'delegation' | 'activity' | 'warning' | 'stop';
  text: string;
  detail?: string;
  /** Of the request, or of the engine's sub-agent. */
  id?: string;
  /** A conversation that it is about. */
  session?: string;
  /** Set if it is that executor's report. */
  reported?: Extract<TurnEvent, { type: 'report' }>['status'];
}

type Content =
  | Said | Call | Remark
  /** A draft is what a retry would void. */
  | { kind: 'text' | 'thinking'; text: string; draft: boolean }
  | { kind: 'plan'; steps: Step[]; superseded: boolean }
  | { kind: 'changes'; changes: Change[] }
  | { kind: 'subagent'; run: Run }
  | { kind: 'failure'; text: string };

export type Part = Content & { key: number };

export interface Turn {
  id: string;
  at: string;
  running: boolean;
  /** The first is the message that began it. */
  parts: Part[];
  lastKey: number;
  /** Whether any text came as deltas. An imported turn may have only responses. */
  streamed: boolean;
  /** The length of the last response that was shown. */
  answered: number;
}

const LIVE_OUTPUT_MAX = 16_384;
const PERMISSION = /^(Sub-agent ".*": )?Allow this call of /;
const SPAWNING = ['agent', 'spawn_worker'];
const REPORTS: Record<string, string | undefined> = {
  done: 'A delegated task is done',
  failed: 'A delegated task failed',
  cancelled: 'A delegated task was cancelled',
  unconfirmed: 'A delegated task did not confirm its stop',
};

export function newTurn(id: string, at: string): Turn {
  return { id, at, running: true, parts: [{ key: 0, kind: 'user', id, files: [] }], lastKey: 0, streamed: false, answered: 0 };
}

function add(turn: Turn, content: Content): void {
  turn.parts.push({ ...content, key: ++turn.lastKey });
}

type Of<Kind, Each = Part> = Each extends { kind: infer Own } ? (Kind extends Own ? Each : never) : never;

function last<Kind extends Part['kind']>(turn: Turn, kind: Kind, test: (part: Of<Kind>) => boolean): Of<Kind> | undefined {
  return turn.parts.findLast((part): part is Of<Kind> => part.kind === kind && test(part as Of<Kind>));
}

/** In the place of the old part, or else at the end. */
function put(turn: Turn, old: Part | undefined, content: Content): void {
  if (old) turn.parts[turn.parts.lastIndexOf(old)] = { ...content, key: old.key };
  else add(turn, content);
}

function note(turn: Turn, topic: Remark['topic'], text: string, more?: Partial<Remark>): void {
  add(turn, { kind: 'note', topic, text, ...more });
}

/** News that arrives in mid-sentence does not split the text. */
function say(turn: Turn, kind: 'text' | 'thinking', text: string): void {
  const open = last(turn, kind, ({ draft }) => draft);
  put(turn, open, { kind, text: (open?.text ?? '') + text, draft: true });
}

function settle(turn: Turn): void {
  turn.parts = turn.parts.map((part) => ('draft' in part && part.draft ? { ...part, draft: false } : part));
}

function retry(turn: Turn, attempt: number, reason: string): void {
  turn.parts = turn.parts.filter((part) => !('draft' in part && part.draft));
  const before = turn.parts.at(-1);
  put(turn, before?.kind === 'note' && before.topic === 'retry' ? before : undefined, {
    kind: 'note', topic: 'retry', text: attempt > 1 ? `Retried the model, attempt ${attempt}` : 'Retried the model', detail: reason,
  });
}

function unquoted(json: string): string {
  try {
    const value: unknown = JSON.parse(json);
    return typeof value === 'string' ? value : '';
  } catch {
    return '';
  }
}

function isPlan(steps: unknown): steps is Step[] {
  return Array.isArray(steps) && steps.every((step) => textOf(step, 'content') !== undefined);
}

function finishCall(turn: Turn, id: string, { content, isError, details }: ToolResult): void {
  const call = last(turn, 'tool', (part) => part.id === id && !part.result);
  if (!call) return;
  if (call.name !== 'task' || !isPlan(details?.todos)) {
    put(turn, call, { ...call, live: '', result: { content, isError, details } });
    return;
  }
  const earlier = last(turn, 'plan', () => true);
  if (earlier) put(turn, earlier, { ...earlier, superseded: true });
  put(turn, call, { kind: 'plan', steps: details.todos, superseded: false });
}

/** The card takes the place of the call, whose result would only repeat the report. */
function startRun(turn: Turn, run: Run): void {
  const call = last(turn, 'tool', ({ name, input, result }) =>
    !result && SPAWNING.includes(name) && textOf(input, 'prompt', 'brief') === run.prompt);
  put(turn, call, { kind: 'subagent', run });
}

function finishRun(turn: Turn, run: Run): void {
  const card = last(turn, 'subagent', (part) => part.run.subagentId === run.subagentId && !part.run.status);
  put(turn, card, { kind: 'subagent', run: { ...card?.run, ...run } });
}

function apply(turn: Turn, event: TurnEvent): void {
  switch (event.type) {
    case 'text_delta':
      turn.streamed = true;
      say(turn, 'text', event.text);
      break;
    case 'thinking_delta':
      say(turn, 'thinking', event.text);
      break;
    case 'response':
      if (!turn.streamed && event.content.length > turn.answered) say(turn, 'text', event.content.slice(turn.answered));
      turn.answered = event.content.length;
      settle(turn);
      break;
    case 'agent_retry':
      retry(turn, event.attempt, event.reason);
      break;
    case 'tool_use_start':
      settle(turn);
      put(turn, last(turn, 'tool', ({ id, result }) => id === event.id && !result), {
        kind: 'tool', id: event.id, name: event.name, input: event.input, live: '',
      });
      break;
    case 'tool_use_delta': {
      // It names no call. Of several that are open, a command is the one that prints.
      const call = last(turn, 'tool', ({ result, input }) => !result && textOf(input, 'command') !== undefined)
        ?? last(turn, 'tool', ({ result }) => !result);
      if (call) put(turn, call, { ...call, live: (call.live + unquoted(event.partial_json)).slice(-LIVE_OUTPUT_MAX) });
      break;
    }
    case 'tool_result':
      finishCall(turn, event.id, event);
      break;
    case 'question':
      // The row of the call tells of these.
      if (!PERMISSION.test(event.question) && !last(turn, 'tool', ({ name, result }) => name === 'ask_user' && !result)) {
        note(turn, 'question', 'Asked you', { id: event.id, detail: event.question });
      }
      break;
    case 'steered':
      settle(turn);
      add(turn, { kind: 'user', id: event.id, text: event.text, origin: event.origin, files: [], steered: true });
      break;
    case 'file_attached': {
      const said = last(turn, 'user', () => true);
      if (said) put(turn, said, { ...said, files: [...said.files, { name: event.name, size: event.size, error: event.error }] });
      break;
    }
    case 'context_compacted':
      note(turn, 'compaction', event.overflow
        ? 'The conversation outgrew the model, which now has a summary of it'
        : 'Earlier messages were summarized for the model');
      break;
    case 'mcp_server_error':
      note(turn, 'warning', `Going on without the tools of ${event.server}`, { detail: event.error });
      break;
    case 'subagent_started':
      startRun(turn, event);
      break;
    case 'subagent_finished':
      finishRun(turn, event);
      break;
    case 'report':
      note(turn, 'delegation', REPORTS[event.status] ?? 'A delegated task was interrupted', { session: event.session, reported: event.status });
      break;
    case 'delegation_note':
      note(turn, 'delegation', event.text, { session: event.session });
      break;
    case 'file_changed':
      add(turn, { kind: 'changes', changes: event.changes ?? event.files.map((path) => ({ path })) });
      break;
    case 'activity': {
      const known = last(turn, 'note', ({ topic, id }) => topic === 'activity' && id === event.id);
      put(turn, known, {
        kind: 'note', topic: 'activity', id: event.id, detail: event.title || known?.detail,
        text: event.phase === 'end' ? 'The engine’s sub-agent finished' : 'The engine started a sub-agent',
      });
      break;
    }
    case 'engine_silent':
      note(turn, 'warning', 'The engine was silent for long');
      break;
    case 'stop_unconfirmed':
      note(turn, 'warning', 'The engine did not confirm the stop, and was killed');
      break;
    case 'error':
      add(turn, { kind: 'failure', text: event.error });
      break;
    // subagent_started follows the first, and the list of sub-agents has the news of the second.
    case 'agent_spawned':
    case 'subagent_progress':
  }
}

export function withEvents(turn: Turn, events: TurnEvent[]): Turn {
  const next = { ...turn, parts: [...turn.parts] };
  for (const event of events) apply(next, event);
  return next;
}

export function withEnding(turn: Turn, status: Message['status'], error?: string): Turn {
  const next = { ...turn, running: false };
  settle(next);
  if (status === 'cancelled') note(next, 'stop', 'Stopped');
  if (status === 'interrupted') note(next, 'warning', 'Interrupted', { detail: error });
  if (status === 'failed') add(next, { kind: 'failure', text: error ?? 'the turn failed' });
  return next;
}

export function withMessage(turn: Turn, { origin, content: { text = '', images } }: Message): Turn {
  return { ...turn, parts: turn.parts.map((part) => (part.key === 0 && part.kind === 'user' ? { ...part, origin, text, images } : part)) };
}

export function lacksMessage({ parts: [first] }: Turn): boolean {
  return first?.kind === 'user' && first.text === undefined;
}
