import { signal } from '@preact/signals';
import type { JSX } from 'preact';
import { describe } from '../server/api';
import { Notice, type Tone } from './Notice';

const toasts = signal<{ text: string; tone: Tone }[]>([]);

export function toast(text: string, tone: Tone = 'success'): void {
  const made = { text, tone };
  toasts.value = [...toasts.value.filter((each) => each.text !== text).slice(-2), made];
  setTimeout(() => (toasts.value = toasts.value.filter((each) => each !== made)), tone === 'danger' ? 10_000 : 4000);
}

/** For an action with no form to show its failure in. */
export function attempt(work: Promise<unknown>, success?: string): void {
  work.then(() => success && toast(success), (error: unknown) => toast(describe(error), 'danger'));
}

export function Toasts(): JSX.Element {
  return (
    <div class="toasts" role="status">
      {toasts.value.map(({ text, tone }) => <Notice key={text} tone={tone}>{text}</Notice>)}
    </div>
  );
}
