// NDJSON streams that reconnect.
import { ApiError, send } from './api';

const FIRST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 30_000;
const STEADY_MS = 5000;
/** The server pings every 20 seconds. */
const SILENCE_MS = 45_000;
/** A browser has six connections to a host, for all of its tabs, so a hidden one lets go. */
const HIDDEN_MS = 3000;

export interface Follower<Line> {
  /** Asked at every connection, so that it can hold the latest cursors. */
  url(): string;
  line(line: Line): void;
  /** The stream ended. It is tried again, unless this closes it. */
  lost?(error: ApiError | null): void;
}

export class Stream<Line> {
  private connection = new AbortController();
  private readonly life = new AbortController();
  private retry: number | undefined;
  private hiding: number | undefined;
  private wait = 0;

  constructor(private readonly follower: Follower<Line>) {
    const until = { signal: this.life.signal };
    addEventListener('online', () => this.reconnect(), until);
    addEventListener('offline', () => this.reconnect(), until);
    document.addEventListener('visibilitychange', () => this.followVisibility(), until);
    this.reconnect();
    if (document.hidden) this.followVisibility();
  }

  /** At once, with a fresh url(). */
  reconnect(): void {
    this.hangUp();
    if (this.life.signal.aborted) return;
    this.connection = new AbortController();
    void this.run(this.connection.signal);
  }

  close(): void {
    this.life.abort();
    this.hangUp();
  }

  private hangUp(): void {
    clearTimeout(this.retry);
    this.connection.abort();
  }

  private followVisibility(): void {
    clearTimeout(this.hiding);
    if (document.hidden) this.hiding = setTimeout(() => this.hangUp(), HIDDEN_MS);
    else if (this.connection.signal.aborted) this.reconnect();
  }

  private async run(signal: AbortSignal): Promise<void> {
    const began = Date.now();
    const failure = await this.read(signal).then(() => null, (error: unknown) =>
      (error instanceof ApiError ? error : new ApiError(0, 'the connection was lost')));
    if (signal.aborted) return;
    this.wait = Date.now() - began > STEADY_MS ? 0 : Math.min(Math.max(2 * this.wait, FIRST_WAIT_MS), LONGEST_WAIT_MS);
    this.retry = setTimeout(() => this.reconnect(), this.wait);
    this.follower.lost?.(failure);
  }

  private async read(signal: AbortSignal): Promise<void> {
    const silence = new AbortController();
    let watchdog = setTimeout(() => silence.abort(), SILENCE_MS);
    try {
      const { body } = await send('GET', this.follower.url(), undefined, AbortSignal.any([signal, silence.signal]));
      const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
      let rest = '';
      for (let piece; (piece = (await reader?.read())?.value) !== undefined;) {
        clearTimeout(watchdog);
        watchdog = setTimeout(() => silence.abort(), SILENCE_MS);
        const lines = piece.split('\n');
        lines[0] = rest + (lines[0] ?? '');
        rest = lines.pop() ?? '';
        for (const line of lines) if (!signal.aborted) this.follower.line(JSON.parse(line) as Line);
      }
    } finally {
      clearTimeout(watchdog);
      silence.abort();
    }
  }
}
