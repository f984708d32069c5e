import type { JSX } from 'preact';
import { encode } from 'uqr';
import './devices.css';

const QUIET_MODULES = 4;

export function Qr({ text, label }: { text: string; label: string }): JSX.Element {
  const { data, size } = encode(text, { border: QUIET_MODULES, ecc: 'M' });
  const outline = data.flatMap((row, y) => row.map((dark, x) => (dark ? `M${x} ${y}h1v1h-1z` : ''))).join('');
  return <svg class="qr" viewBox={`0 0 ${size} ${size}`} role="img" aria-label={label}><path d={outline} /></svg>;
}
