// A lead's turns: a page of its messages, and then the live stream's entries.
import { signal, type ReadonlySignal } from '@preact/signals';
import { api, describe, path, query } from '../server/api';
import { watch } from '../server/live';
import type { TranscriptPiece } from '../server/types';

/** Those that a round shows. Others pass through, and are ignored. */
export type TurnEvent =
  | { type: 'text_delta'; text: string }
  | { type: 'response' | 'agent_retry' | 'tool_use_start' }
  | { type: 'steered'; origin: string; text: string }
  | { type: 'tool_result'; name: string; content: string; isError?: boolean }
  | { type: 'subagent_started'; subagentId: string; subagentType: string; description: string }
  | { type: 'subagent_finished'; subagentId: string; subagentType: string; description: string; report: string }
  | { type: 'report'; session: string; reportId: string; status: string };

export interface Turn {
  id: string;
  origin: string;
  at: string;
  text: string;
  events: TurnEvent[];
  status: string;
  error?: string;
}

interface MessagePage {
  items: { turnId: string; role: string; status: string; origin?: string; createdAt: string; content: { text?: string; events?: TurnEvent[] } }[];
  nextCursor: string | null;
  throughSeq: number;
}

type Payload = { type: 'accepted' } | { type: 'event'; event: TurnEvent } | { type: 'done'; outcome?: string } | { type: 'error'; error: string };

const PAGE = 60;

function turnsOf({ items }: MessagePage): Turn[] {
  const turns = new Map<string, Turn>();
  for (const { turnId: id, role, status, origin = 'user', createdAt: at, content } of items) {
    const turn = turns.get(id) ?? { id, origin, at, text: '', events: [], status };
    turns.set(id, role === 'user' ? { ...turn, text: content.text ?? '' } : { ...turn, status, events: content.events ?? [] });
  }
  return [...turns.values()];
}

export interface Turns {
  state: ReadonlySignal<{ turns?: Turn[]; earlier?: string | null; error?: string }>;
  /** Reads the latest page, and follows from there. */
  open: () => Promise<void>;
  readEarlier: () => Promise<void>;
  close: () => void;
}

export function followTurns(id: string): Turns {
  const state = signal<Turns['state']['value']>({});
  const life = new AbortController();
  let seq = 0;
  let unwatch: (() => void) | undefined;
  const read = (limit: number, before?: string | null): Promise<MessagePage> =>
    api.get(path`/conversations/${id}/messages` + query({ limit, before }), life.signal);
  const update = (change: Turns['state']['value']): void => {
    state.value = { ...state.peek(), ...change };
  };

  /** The stream names a turn's first message, and does not carry it. */
  async function readBeginnings(count: number): Promise<void> {
    const found = turnsOf(await read(Math.min(2 * count + 4, 200)));
    const turns = state.peek().turns?.map((turn) => {
      const { origin, text } = found.find((each) => each.id === turn.id) ?? turn;
      return { ...turn, origin, text };
    });
    update({ turns });
  }

  function receive(piece: TranscriptPiece): void {
    if (!piece) return;
    if (piece.reset) {
      void open();
      return;
    }
    const turns = [...state.peek().turns ?? []];
    let begun = 0;
    for (const entry of piece.entries.filter((each) => each.seq > seq)) {
      const payload = entry.payload as unknown as Payload;
      const turn = turns.findLast((each) => each.id === entry.msgId);
      if (payload.type === 'accepted') {
        turns.push({ id: entry.msgId, origin: '', at: entry.timestamp, text: '', events: [], status: 'streaming' });
        begun++;
      } else if (turn && payload.type === 'event') turn.events.push(payload.event);
      else if (turn && payload.type === 'done') turn.status = payload.outcome ?? 'completed';
      else if (turn && payload.type === 'error') Object.assign(turn, { status: 'failed', error: payload.error });
    }
    seq = piece.seq;
    update({ turns });
    if (begun > 0) readBeginnings(begun).catch(open);
  }

  async function open(): Promise<void> {
    unwatch?.();
    try {
      const page = await read(PAGE);
      seq = page.throughSeq;
      state.value = { turns: turnsOf(page), earlier: page.nextCursor };
      if (!life.signal.aborted) unwatch = watch(id, { cursor: () => seq, receive });
    } catch (error) {
      update({ error: describe(error) });
    }
  }

  async function readEarlier(): Promise<void> {
    const { earlier } = state.peek();
    const page = await read(PAGE, earlier);
    if (state.peek().earlier === earlier) update({ turns: [...turnsOf(page), ...state.peek().turns ?? []], earlier: page.nextCursor });
  }

  function close(): void {
    life.abort();
    unwatch?.();
  }

  return { state, open, readEarlier, close };
}
