// Keeps one conversation's log current: first from the cache, then from its newest page, then from the live stream.
import { batch, computed, signal } from '@preact/signals';
import { useLayoutEffect, useMemo } from 'preact/hooks';
import { api, ApiError, describe, path, query } from '../../server/api';
import { changes, watch } from '../../server/live';
import type { Items, Schemas, TranscriptPiece } from '../../server/types';
import type { Entry, Page } from './events';
import { forget, keep, recall } from './kept';
import { EMPTY, rowsOf, withEntries, withMessages, withNewest, withOlder, type Log } from './log';
import { lacksMessage } from './turn';

const FIRST_PAGE = 40;
const PAGE = 100;
const PAGE_MAX = 200;
const SAVE_MS = 1000;

export class Feed {
  readonly log = signal(EMPTY);
  readonly rows = computed(() => rowsOf(this.log.value));
  readonly references = signal<Schemas['Reference'][]>([]);
  readonly state = signal<'opening' | 'cached' | 'live' | 'gone'>('opening');
  /** Why the last request failed. */
  readonly problem = signal<string | undefined>();

  private readonly life = new AbortController();
  private readonly stops: (() => void)[] = [];
  private wantsOlder = false;
  private wantsReferences = true;
  /** Turns whose message the server does not have either. */
  private readonly unspoken = new Set<string>();
  private busy = false;
  private again = false;
  private saving: number | undefined;

  constructor(readonly id: string) {}

  open(): void {
    void recall(this.id).then((kept) => {
      if (!kept || this.state.peek() !== 'opening') return;
      batch(() => {
        this.log.value = kept.log;
        this.references.value = kept.references;
        this.state.value = 'cached';
      });
    });
    this.stops.push(computed(() => changes.value['*']).subscribe(() => this.catchUp()));
  }

  close(): void {
    this.life.abort();
    for (const stop of this.stops) stop();
    if (this.saving !== undefined) this.save();
  }

  loadOlder(): void {
    if (this.wantsOlder || this.log.peek().older === null) return;
    this.wantsOlder = true;
    this.catchUp();
  }

  /** Fetches whatever is lacking, one request at a time. Every reconnection tries again. */
  catchUp(): void {
    this.again = this.busy;
    if (this.busy || this.life.signal.aborted || this.state.peek() === 'gone') return;
    this.busy = true;
    void this.fetchLacking().then(() => (this.problem.value = undefined), (error: unknown) => {
      if (error instanceof ApiError && [404, 410].includes(error.status)) this.vanish();
      else this.problem.value = describe(error);
    }).then(() => {
      this.busy = false;
      if (this.again) this.catchUp();
    });
  }

  private async fetchLacking(): Promise<void> {
    if (this.state.peek() !== 'live') await this.fetchNewest();
    await this.fetchMessages();
    if (this.wantsReferences) await this.fetchReferences();
    if (this.wantsOlder) await this.fetchOlder();
  }

  private page(limit: number, before?: string): Promise<Page> {
    return api.get(path`/api/v1/conversations/${this.id}/messages` + query({ limit, before }), this.life.signal);
  }

  private async fetchNewest(): Promise<void> {
    const page = await this.page(FIRST_PAGE);
    this.life.signal.throwIfAborted();
    batch(() => {
      this.state.value = 'live';
      this.adopt(withNewest(this.log.peek(), page));
    });
    this.stops.push(watch(this.id, { cursor: () => this.log.peek().seq, receive: (piece) => this.receive(piece) }));
  }

  /** The stream says that a turn began, but not what the user said. */
  private async fetchMessages(): Promise<void> {
    const { turns } = this.log.peek();
    const wanted = turns.filter((turn) => lacksMessage(turn) && !this.unspoken.has(turn.id));
    const [oldest] = wanted;
    if (!oldest) return;
    let limit = Math.min(2 * (turns.length - turns.indexOf(oldest)), PAGE_MAX);
    for (let before: string | null | undefined; before !== null; limit = PAGE) {
      const page = await this.page(limit, before);
      this.adopt(withMessages(this.log.peek(), page));
      before = page.items.some(({ turnId, role }) => turnId === oldest.id && role === 'user') ? null : page.nextCursor;
    }
    for (const { id } of wanted) this.unspoken.add(id);
  }

  private async fetchReferences(): Promise<void> {
    this.wantsReferences = false;
    try {
      const { items } = await api.get<Items<Schemas['Reference']>>(path`/api/v1/conversations/${this.id}/references`, this.life.signal);
      this.references.value = items;
    } catch (error) {
      this.wantsReferences = true;
      throw error;
    }
  }

  /** Passes over pages that the cache had already. */
  private async fetchOlder(): Promise<void> {
    const first = this.log.peek().turns[0]?.id;
    for (let log = this.log.peek(); log.older !== null && log.turns[0]?.id === first; log = this.log.peek()) {
      const page = await this.page(PAGE, log.older);
      if (this.log.peek().older === log.older) this.adopt(withOlder(this.log.peek(), page));
    }
    this.wantsOlder = false;
  }

  private receive(piece: TranscriptPiece): void {
    if (piece === null) {
      this.vanish();
      return;
    }
    const entries = piece.entries as unknown as Entry[];
    if (piece.reset) this.unspoken.clear();
    this.adopt(withEntries(this.log.peek(), entries, piece.reset));
    if (entries.some(({ payload }) => payload.type === 'accepted' || (payload.type === 'event' && payload.event.type === 'steered'))) {
      this.wantsReferences = true;
      this.catchUp();
    }
  }

  private adopt(log: Log): void {
    if (this.state.peek() === 'gone') return;
    this.log.value = log;
    this.saving ??= setTimeout(() => this.save(), SAVE_MS);
  }

  private save(): void {
    clearTimeout(this.saving);
    this.saving = undefined;
    if (this.state.peek() === 'live') keep(this.id, { log: this.log.peek(), references: this.references.peek() });
  }

  private vanish(): void {
    this.state.value = 'gone';
    this.log.value = EMPTY;
    void forget(this.id);
  }
}

/** A conversation has one watcher, so all who show it share a feed. */
const shared = new Map<string, { feed: Feed; users: number }>();

export function useFeed(id: string): Feed {
  const share = useMemo(() => shared.get(id) ?? { feed: new Feed(id), users: 0 }, [id]);
  useLayoutEffect(() => {
    shared.set(id, share);
    if (share.users++ === 0) share.feed.open();
    return () => {
      if (--share.users > 0) return;
      if (shared.get(id) === share) shared.delete(id);
      share.feed.close();
    };
  }, [share]);
  return share.feed;
}
