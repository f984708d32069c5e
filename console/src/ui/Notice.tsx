import { CircleAlert, CircleCheck, Info, TriangleAlert } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';

export type Tone = 'neutral' | 'accent' | 'success' | 'warning' | 'danger';

const ICONS = { neutral: Info, accent: Info, success: CircleCheck, warning: TriangleAlert, danger: CircleAlert };

interface Props {
  tone?: Tone;
  children: ComponentChildren;
}

export function Notice({ tone = 'neutral', children }: Props): JSX.Element {
  const Icon = ICONS[tone];
  return (
    <div class={`notice ${tone}`} role={tone === 'danger' ? 'alert' : undefined}>
      <Icon size={16} aria-hidden />
      <div class="grow">{children}</div>
    </div>
  );
}

export function Badge({ tone = 'neutral', children }: Props): JSX.Element {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Spinner({ label }: { label: string }): JSX.Element {
  return <span class="spinner" role="img" aria-label={label} />;
}
