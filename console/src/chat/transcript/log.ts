// A conversation, from pages of messages and the live stream's entries. Pure: no piece is taken twice.
import type { Entry, Page, TurnEvent } from './events';
import { lacksMessage, newTurn, withEnding, withEvents, withMessage, type Part, type Turn } from './turn';

export interface Log {
  turns: Turn[];
  /** The last entry that it has. */
  seq: number;
  /** The cursor of the next older page, or null at the beginning. */
  older: string | null;
}

export const EMPTY: Log = { turns: [], seq: 0, older: null };

function turnsOf({ items }: Page): Turn[] {
  const turns = new Map<string, Turn>();
  for (const message of items) {
    const { turnId, status } = message;
    let turn = turns.get(turnId) ?? { ...newTurn(turnId, message.createdAt), running: false };
    if (message.role === 'user') {
      turn = withMessage(turn, message);
    } else {
      turn = withEvents(turn, (message.content.events ?? []) as unknown as TurnEvent[]);
      turn = status === 'streaming' ? { ...turn, running: true } : withEnding(turn, status, message.error);
    }
    turns.set(turnId, turn);
  }
  return [...turns.values()];
}

/** The newest page is the truth. Of what was known, only the turns that lead up to it stay. */
export function withNewest(log: Log, page: Page): Log {
  const turns = turnsOf(page);
  const overlap = page.nextCursor === null ? 0 : log.turns.findIndex(({ id }) => id === turns[0]?.id);
  return { turns: [...log.turns.slice(0, Math.max(overlap, 0)), ...turns], seq: page.throughSeq, older: page.nextCursor };
}

/** Takes from a page only the users' messages that are lacking. */
export function withMessages(log: Log, { items }: Page): Log {
  const said = new Map(items.filter(({ role }) => role === 'user').map((message) => [message.turnId, message]));
  return {
    ...log,
    turns: log.turns.map((turn) => {
      const message = said.get(turn.id);
      return message && lacksMessage(turn) ? withMessage(turn, message) : turn;
    }),
  };
}

export function withOlder(log: Log, page: Page): Log {
  const known = new Set(log.turns.map(({ id }) => id));
  const turns = [...turnsOf(page).filter(({ id }) => !known.has(id)), ...withMessages(log, page).turns];
  return { ...log, turns, older: page.nextCursor };
}

function withEntry(turn: Turn, { payload }: Entry): Turn {
  if (payload.type === 'event') return withEvents(turn, [payload.event]);
  if (payload.type === 'done') return withEnding(turn, payload.outcome);
  if (payload.type === 'error') return withEnding(turn, payload.code === 'gateway_offline' ? 'interrupted' : 'failed', payload.error);
  return turn;
}

export function withEntries(before: Log, entries: Entry[], reset = false): Log {
  const log = reset ? EMPTY : before;
  const turns = [...log.turns];
  let { seq } = log;
  for (const entry of entries) {
    if (entry.seq <= seq) continue;
    seq = entry.seq;
    const current = turns.at(-1)?.id === entry.msgId ? turns.pop() : undefined;
    turns.push(withEntry(current ?? newTurn(entry.msgId, entry.timestamp), entry));
  }
  return seq === log.seq ? log : { ...log, turns, seq };
}

export interface Row {
  key: string;
  part: Part;
  turnId: string;
  at: string;
  running: boolean;
  /** The last text of a turn that has ended. */
  final: boolean;
}

const made = new WeakMap<Turn, Row[]>();

function isBlank(part: Part): boolean {
  if (part.kind === 'user') return part.text === undefined;
  return (part.kind === 'text' || part.kind === 'thinking') && !/\S/.test(part.text);
}

function rowsOfTurn(turn: Turn): Row[] {
  let rows = made.get(turn);
  if (!rows) {
    const { id, at, running } = turn;
    const parts = turn.parts.filter((part) => !isBlank(part));
    const answer = running ? undefined : parts.findLast(({ kind }) => kind === 'text');
    rows = parts.map((part) => ({ key: `${part.key}:${id}`, part, turnId: id, at, running, final: part === answer }));
    made.set(turn, rows);
  }
  return rows;
}

/** A notification's turn repeats the end of a sub-agent's run, which is shown where it first came. */
export function rowsOf({ turns }: Log): Row[] {
  const rows: Row[] = [];
  const ended = new Set<string>();
  for (const turn of turns) {
    for (const row of rowsOfTurn(turn)) {
      if (row.part.kind === 'subagent' && row.part.run.status) {
        const run = `${row.part.run.subagentId} ${row.part.run.endedAt ?? ''}`;
        if (ended.has(run)) continue;
        ended.add(run);
      }
      rows.push(row);
    }
  }
  return rows;
}
