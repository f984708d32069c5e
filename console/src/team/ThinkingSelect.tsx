import type { JSX, SelectHTMLAttributes } from 'preact';

const LEVELS = { off: 'Off', low: 'Low', medium: 'Medium', high: 'High' };

/** For a form, which reads it as "thinking". */
export function ThinkingSelect({ initial, empty, ...rest }: SelectHTMLAttributes & { initial?: string; empty: string }): JSX.Element {
  return (
    <select name="thinking" {...rest}>
      <option value="">{empty}</option>
      {Object.entries(LEVELS).map(([value, title]) => <option key={value} value={value} selected={value === initial}>{title}</option>)}
    </select>
  );
}
