import { CircleAlert, CircleCheck, Info, TriangleAlert } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';

export type Tone = 'neutral' | 'accent' | 'success' | 'warning' | 'danger';

const ICONS = { neutral: Info, accent: Info, success: CircleCheck, warning: TriangleAlert, danger: CircleAlert };

interface Props {
  tone?: Tone;
  children: ComponentChildren;
}

/** The server puts the commands that it suggests in backticks. */
function withCommands(text: string): ComponentChildren {
  return text.split(/`([^`\n]+)`/).map((piece, index) => (index % 2 === 1 ? <code key={index}>{piece}</code> : piece));
}

export function Notice({ tone = 'neutral', children }: Props): JSX.Element {
  const Icon = ICONS[tone];
  return (
    <div class={`notice ${tone}`} role={tone === 'danger' ? 'alert' : undefined}>
      <Icon size={16} aria-hidden />
      <div class="grow">{typeof children === 'string' ? withCommands(children) : children}</div>
    </div>
  );
}

export function Badge({ tone = 'neutral', children }: Props): JSX.Element {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Spinner({ label }: { label: string }): JSX.Element {
  return <span class="spinner" role="img" aria-label={label} />;
}
