import type { JSX } from 'preact';
import './avatar.css';

export function Avatar({ name, lead = false }: { name: string; lead?: boolean }): JSX.Element {
  return <span class="team-avatar" data-lead={lead} data-letter={/./u.exec(name.toUpperCase())?.[0]} aria-hidden />;
}
