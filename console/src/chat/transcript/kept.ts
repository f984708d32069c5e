// The ends of the conversations last read, for reading offline.
import { cache, transcriptKey } from '../../server/storage';
import type { Schemas } from '../../server/types';
import type { Log } from './log';
import type { Turn } from './turn';

const CONVERSATIONS_MAX = 30;
const TURNS_MAX = 250;
const CHARACTERS_MAX = 2_000_000;
const INDEX = 'transcripts';

/** Raise this when the shape of a Turn changes. */
const VERSION = 1;

export interface Kept {
  log: Log;
  references: Schemas['Reference'][];
}

const sizes = new WeakMap<Turn, number>();
let indexing = Promise.resolve();

function sizeOf(turn: Turn): number {
  const size = sizes.get(turn) ?? JSON.stringify(turn).length;
  sizes.set(turn, size);
  return size;
}

function withoutImages(turn: Turn): Turn {
  return { ...turn, parts: turn.parts.map((part) => (part.kind === 'user' ? { ...part, images: undefined } : part)) };
}

function bounded({ log, references }: Kept): Kept {
  const turns: Turn[] = [];
  let room = CHARACTERS_MAX;
  for (const whole of log.turns.slice(-TURNS_MAX).reverse()) {
    const turn = sizeOf(whole) > room / 2 ? withoutImages(whole) : whole;
    if ((room -= sizeOf(turn)) < 0) break;
    turns.unshift(turn);
  }
  return {
    // The cursor is replaced before it is used, and only says that there is more.
    log: { ...log, turns, older: turns.length < log.turns.length ? '' : log.older },
    references: references.slice(-TURNS_MAX).map((reference) => ({ ...reference, messages: [] })),
  };
}

async function touch(id: string): Promise<void> {
  const ids = [id, ...(await cache.get<string[]>(INDEX) ?? []).filter((other) => other !== id)];
  await Promise.all([...ids.splice(CONVERSATIONS_MAX).map(forget), cache.set(INDEX, ids)]);
}

export function keep(id: string, kept: Kept): void {
  void cache.set(transcriptKey(id), { version: VERSION, ...bounded(kept) });
  indexing = indexing.then(() => touch(id));
}

export async function recall(id: string): Promise<Kept | undefined> {
  const found = await cache.get<Kept & { version: number }>(transcriptKey(id));
  return found?.version === VERSION ? found : undefined;
}

export function forget(id: string): Promise<void> {
  return cache.remove(transcriptKey(id));
}
