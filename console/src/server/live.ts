// The server's state, kept current by this window's one live stream.
import { batch, signal } from '@preact/signals';
import { api, query } from './api';
import { cache, transcriptKey } from './storage';
import { Stream } from './stream';
import type {
  Agent, Card, Conversation, LiveLine, Project, Schemas, State, Statistics, Team, TranscriptPiece, Work,
} from './types';

type ById<T> = Readonly<Record<string, T>>;

export const connection = signal<'connecting' | 'online' | 'offline'>('connecting');
/** Whether there is anything to show, from the server or from the cache. */
export const loaded = signal(false);

export const agents = signal<Agent[]>([]);
export const projects = signal<Project[]>([]);
export const teams = signal<Team[]>([]);
export const terminals = signal<Schemas['Terminal'][]>([]);
/** The 200 latest, those that have changed since, and those given to remember(). */
export const conversations = signal<ById<Conversation>>({});
export const work = signal<ById<Work>>({});
export const statistics = signal<ById<Statistics>>({});
export const cards = signal<ById<Card>>({});

/** Counts the changes to each kind of record, such as "channel" or "queue:ID"; "*" counts the times that any may have changed. */
export const changes = signal<ById<number>>({});

export interface Watcher {
  /** The last seq that it has. */
  cursor(): number;
  /** null if the conversation is gone. */
  receive(piece: TranscriptPiece): void;
}

const WATCHED_MAX = 32;
const GRACE_MS = 1500;
const SAVE_MS = 2000;
const watchers = new Map<string, Watcher>();
let stream: Stream<LiveLine> | undefined;
let rewatching = false;
let doubting: number | undefined;
let saving: number | undefined;
let reading = new AbortController();

function merged<T>(old: ById<T>, news: ById<T | null>): ById<T> {
  if (Object.keys(news).length === 0) return old;
  return Object.fromEntries(Object.entries({ ...old, ...news }).filter((entry): entry is [string, T] => entry[1] !== null));
}

/** For conversations that were read some other way, such as older ones. */
export function remember(...found: Conversation[]): void {
  const known = conversations.peek();
  const newer = found.filter(({ id, revision }) => revision >= (known[id]?.revision ?? 0));
  conversations.value = merged(known, Object.fromEntries(newer.map((each) => [each.id, each])));
}

function adoptRecords(state: State): void {
  batch(() => {
    agents.value = state.agents;
    projects.value = state.projects;
    teams.value = state.teams;
    terminals.value = state.terminals;
    loaded.value = true;
  });
}

function saveSoon(): void {
  saving ??= setTimeout(() => {
    saving = undefined;
    void cache.set('state', {
      agents: agents.peek(), projects: projects.peek(), teams: teams.peek(), terminals: [],
      sessions: conversations.peek(),
    });
  }, SAVE_MS);
}

/** Await this after a change whose result the next step needs. */
export async function refresh(): Promise<void> {
  adoptRecords(await api.get<State>('/api/v1/state'));
  saveSoon();
}

async function follow(): Promise<void> {
  reading.abort();
  const { signal: current } = (reading = new AbortController());
  try {
    adoptRecords(await api.get<State>('/api/v1/state', current));
    saveSoon();
  } catch {
    // The stream has been lost too, and says "structure" again when it is back.
  }
}

function count(kinds: string[]): void {
  const before = changes.peek();
  changes.value = { ...before, ...Object.fromEntries(kinds.map((kind) => [kind, (before[kind] ?? 0) + 1])) };
}

function adoptLive(line: Extract<LiveLine, { type: 'live' }>): void {
  // A reset leaves out older conversations, and one that is open must not vanish.
  const open = Object.fromEntries(Object.entries(conversations.peek()).filter(([id]) => watchers.has(id)));
  batch(() => {
    conversations.value = merged(line.reset ? open : conversations.peek(), line.sessions);
    work.value = merged(line.reset ? {} : work.peek(), line.work);
    statistics.value = merged(line.reset ? {} : statistics.peek(), line.stats);
    if (line.queues) count(line.queues.map((id) => `queue:${id}`));
    cards.value = merged(line.reset ? {} : cards.peek(), line.approvals);
  });
  for (const [id, found] of Object.entries(line.sessions)) if (found === null) void cache.remove(transcriptKey(id));
  saveSoon();
}

function onLine(line: LiveLine): void {
  clearTimeout(doubting);
  doubting = undefined;
  connection.value = 'online';
  if (line.type === 'structure') {
    count(line.changed.length > 0 ? line.changed : ['*']);
    void follow();
  } else if (line.type === 'live') {
    adoptLive(line);
  } else if (line.type === 'transcript') {
    watchers.get(line.key)?.receive(line.value);
  }
}

/** A daemon's restart is over before it is worth telling. */
function onLost(): void {
  doubting ??= setTimeout(() => (connection.value = 'offline'), loaded.peek() ? GRACE_MS : 0);
}

function rewatch(): void {
  if (rewatching) return;
  rewatching = true;
  queueMicrotask(() => {
    rewatching = false;
    stream?.reconnect();
  });
}

/** Feeds a conversation's entries to its one watcher, until the result is called. */
export function watch(id: string, watcher: Watcher): () => void {
  watchers.delete(id);
  watchers.set(id, watcher);
  rewatch();
  return () => {
    if (watchers.get(id) === watcher) watchers.delete(id);
  };
}

export function reconnect(): void {
  stream?.reconnect();
}

export function start(): void {
  stream ??= new Stream({
    url: () => `/api/v1/live${query({
      watch: [...watchers].slice(-WATCHED_MAX).map(([id, watcher]) => `${id}:${watcher.cursor()}`).join(),
    })}`,
    line: onLine,
    lost: onLost,
  });
  void cache.get<State>('state').then((state) => {
    if (!state || loaded.peek()) return;
    if (connection.peek() !== 'online') conversations.value = merged({}, state.sessions);
    adoptRecords(state);
  });
}
