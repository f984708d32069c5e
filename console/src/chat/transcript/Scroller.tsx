// A list that has only the rows near the view in the page. It follows the end while the reader is there,
// and otherwise holds the row that is being read still, whatever changes above it.
import { ArrowDown } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useMemo, useReducer, useRef } from 'preact/hooks';
import { Button } from '../../ui/Button';

const GUESSED_HEIGHT = 80;
const MARGIN = 1000;
/** So few are all in the page, where the browser's own search finds them. */
const FEW = 80;
const AT_END = 8;
const NEAR_START = 3000;

interface Keyed {
  key: string;
}

function distanceToEnd(view: HTMLElement): number {
  return view.scrollHeight - view.clientHeight - view.scrollTop;
}

class Layout {
  private rows: Keyed[] = [];
  private readonly heights = new Map<string, number>();
  /** Where each row begins, and where the last ends. */
  private tops = [0];
  /** The row that is held still, and where it was. Without one, the end is followed. */
  private anchor: { key: string; top: number } | undefined;
  private scrolled = 0;

  get following(): boolean {
    return this.anchor === undefined;
  }

  top(index: number): number {
    return this.tops[index] ?? 0;
  }

  arrange(rows = this.rows): void {
    let top = 0;
    this.rows = rows;
    this.tops = [0, ...rows.map(({ key }) => (top += this.heights.get(key) ?? GUESSED_HEIGHT))];
  }

  private indexAt(position: number): number {
    let low = 0;
    for (let high = this.rows.length - 1; low < high;) {
      const middle = Math.ceil((low + high) / 2);
      if (this.top(middle) <= position) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  private drift(): number {
    const { anchor } = this;
    const index = anchor ? this.rows.findIndex(({ key }) => key === anchor.key) : -1;
    return anchor && index >= 0 ? this.top(index) - anchor.top : 0;
  }

  range(): [number, number] {
    if (this.rows.length <= FEW) return [0, this.rows.length];
    const start = this.following ? this.top(this.rows.length) - innerHeight : this.scrolled + this.drift();
    return [this.indexAt(start - MARGIN), this.indexAt(start + innerHeight + MARGIN) + 1];
  }

  hold(view: HTMLElement): void {
    const index = this.indexAt(view.scrollTop);
    const row = this.rows[index];
    this.anchor = row && { key: row.key, top: this.top(index) };
  }

  follow(): void {
    this.anchor = undefined;
  }

  /** Notes where the reader has gone since the view was last placed. */
  read(view: HTMLElement): void {
    const moved = view.scrollTop - this.scrolled;
    if (moved === 0) return;
    this.scrolled = view.scrollTop;
    if (distanceToEnd(view) < (moved > 0 ? AT_END : 1)) this.follow();
    else if (moved < 0 || !this.following) this.hold(view);
  }

  /** Takes the heights of the rows in the page, and puts the view where it belongs. */
  place(view: HTMLElement, list: HTMLElement): void {
    let changed = false;
    for (const element of list.children as HTMLCollectionOf<HTMLElement>) {
      const { key = '' } = element.dataset;
      const height = element.offsetHeight;
      changed ||= this.heights.get(key) !== height;
      this.heights.set(key, height);
    }
    if (changed) this.arrange();
    if (this.following) {
      view.scrollTop = view.scrollHeight;
    } else {
      const drift = this.drift();
      if (drift !== 0) view.scrollTop = this.scrolled + drift;
      if (distanceToEnd(view) < 1) this.follow();
      else this.hold(view);
    }
    this.scrolled = view.scrollTop;
  }
}

interface Props<Item> {
  label: string;
  rows: Item[];
  show: (row: Item) => ComponentChildren;
  /** Its height must not change. */
  head: ComponentChildren;
  foot: ComponentChildren;
  onNearStart: () => void;
}

export function Scroller<Item extends Keyed>({ label, rows, show, head, foot, onNearStart }: Props<Item>): JSX.Element {
  const view = useRef<HTMLDivElement>(null);
  const list = useRef<HTMLDivElement>(null);
  const layout = useMemo(() => new Layout(), []);
  const [, redraw] = useReducer<number, undefined>((count) => count + 1, 0);

  useMemo(() => {
    // A scroll's event comes a frame late, and these rows would undo it.
    if (view.current) layout.read(view.current);
    layout.arrange(rows);
  }, [rows]);
  const [first, end] = layout.range();
  const { following } = layout;

  const update = (): void => {
    if (!view.current?.offsetHeight || !list.current) return;
    layout.place(view.current, list.current);
    const [nextFirst, nextEnd] = layout.range();
    if (nextFirst !== first || nextEnd !== end || layout.following !== following) redraw(undefined);
    if (view.current.scrollTop < NEAR_START && (!layout.following || view.current.scrollTop === 0)) onNearStart();
  };
  const moved = useRef(update);
  moved.current = () => {
    if (view.current?.offsetHeight) layout.read(view.current);
    update();
  };

  useLayoutEffect(update);
  useLayoutEffect(() => {
    let frame = 0;
    const observer = new ResizeObserver(() => {
      if (view.current?.offsetHeight && list.current) {
        layout.read(view.current);
        layout.place(view.current, list.current);
      }
      // Drawing other rows from in here would resize what is observed.
      cancelAnimationFrame(frame);
      frame = requestAnimationFrame(() => moved.current());
    });
    for (const element of [view.current, view.current?.firstElementChild]) if (element) observer.observe(element);
    return () => observer.disconnect();
  }, []);

  return (
    <div class="transcript">
      <div
        ref={view} class="transcript-view" role="region" aria-label={label} tabIndex={0}
        onScroll={() => moved.current()}
        onClickCapture={({ currentTarget, target }) => {
          // What the reader unfolds should stay under the pointer.
          const unfolds = (target as Element).closest('[aria-expanded="false"]');
          if (unfolds && currentTarget.scrollHeight > currentTarget.clientHeight) layout.hold(currentTarget);
        }}
      >
        <div>
          {head}
          <div ref={list} style={{ paddingTop: `${layout.top(first)}px`, paddingBottom: `${layout.top(rows.length) - layout.top(end)}px` }}>
            {rows.slice(first, end).map((row) => <div key={row.key} class="transcript-row" data-key={row.key}>{show(row)}</div>)}
          </div>
          {foot}
        </div>
      </div>
      {!following && (
        <Button
          small class="transcript-latest" icon={ArrowDown}
          onClick={() => {
            layout.follow();
            view.current?.focus();
            redraw(undefined);
          }}
        >
          Latest
        </Button>
      )}
    </div>
  );
}
