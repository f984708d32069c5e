// Joins an xterm to a terminal on the server.
import type { Terminal } from '@xterm/xterm';
import { api, ApiError, describe, path } from '../../server/api';
import { Stream } from '../../server/stream';
import type { Schemas } from '../../server/types';
import { toast } from '../../ui/toast';

type Output = Schemas['TerminalLine'];
export type Status = { is: 'open' | 'lost' } | { is: 'ended'; code: number | null };

/** With this much not yet drawn, the stream is let go until the screen has caught up. */
const BEHIND_MAX = 1 << 20;
const TYPED_MAX = 1 << 18;
const SIDE_MAX = 1000;

const bytesOf = (binary: string): Uint8Array => Uint8Array.from(binary, (character) => character.charCodeAt(0));

export class Line {
  private readonly url: string;
  private stream: Stream<Output> | undefined;
  private seq = 0;
  private behind = 0;
  /** Queries in old output must not be answered again, as the answers would be typed. */
  private replay: 'due' | 'drawing' | 'over';
  private typed: Uint8Array[] = [];
  private size = '';
  private sending = false;
  private closed = false;

  constructor(id: string, resumed: boolean, private readonly screen: Terminal, private readonly report: (status: Status) => void) {
    this.url = path`/api/v1/terminals/${id}`;
    this.replay = resumed ? 'due' : 'over';
    screen.onData((text) => this.type(new TextEncoder().encode(text)));
    screen.onBinary((text) => this.type(bytesOf(text)));
    screen.onResize(() => void this.send());
    this.follow();
    void this.send();
  }

  close(): void {
    this.closed = true;
    this.stream?.close();
  }

  private follow(): void {
    this.stream = new Stream({
      url: () => `${this.url}/output?since=${this.seq}`,
      line: (line) => this.receive(line),
      lost: (error) => (error?.status === 404 ? this.end(null) : error && this.report({ is: 'lost' })),
    });
  }

  private end(code: number | null): void {
    this.close();
    this.report({ is: 'ended', code });
  }

  private receive(line: Output): void {
    this.report({ is: 'open' });
    if (line.type === 'exit') {
      this.end(line.code);
    } else if (line.type === 'reset') {
      this.seq = line.from;
      this.screen.write('\x1bc\x1b[2m[Earlier output is gone]\x1b[m\r\n');
    } else if (line.type === 'output') {
      this.seq = line.seq;
      this.draw(bytesOf(atob(line.data)));
    }
  }

  private draw(bytes: Uint8Array): void {
    if (this.replay === 'due') this.replay = 'drawing';
    this.behind += bytes.length;
    if (this.behind > BEHIND_MAX) {
      this.stream?.close();
      this.stream = undefined;
    }
    this.screen.write(bytes, () => {
      this.replay = 'over';
      this.behind -= bytes.length;
      if (this.behind === 0 && !this.stream && !this.closed) this.follow();
    });
  }

  private type(bytes: Uint8Array): void {
    if (this.closed || this.replay === 'drawing') return;
    this.typed.push(bytes);
    void this.send();
  }

  /** One request at a time, which keeps their order. */
  private async send(): Promise<void> {
    if (this.sending || this.closed) return;
    this.sending = true;
    const size = { cols: Math.min(this.screen.cols, SIDE_MAX), rows: Math.min(this.screen.rows, SIDE_MAX) };
    const wanted = JSON.stringify(size);
    const resized = wanted !== this.size;
    const input = new Blob(this.typed.splice(0) as BlobPart[]);
    try {
      if (resized) await api.post(`${this.url}/resize`, size);
      this.size = wanted;
      for (let at = 0; at < input.size; at += TYPED_MAX) await api.post(`${this.url}/input`, input.slice(at, at + TYPED_MAX));
    } catch (error) {
      // What was typed after a lost piece must not arrive without it.
      this.typed = [];
      const exited = error instanceof ApiError && error.message.includes('has exited');
      if (input.size > 0 && !exited) toast(`Your typing may not have arrived. ${describe(error)}`, 'danger');
      return;
    } finally {
      this.sending = false;
    }
    if (resized || input.size > 0) await this.send();
  }
}
