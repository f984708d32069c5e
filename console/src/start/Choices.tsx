import type { JSX } from 'preact';
import { useId } from 'preact/hooks';
import './start.css';

interface Props {
  label: string;
  value: string;
  options: { value: string; title: string; note: string }[];
  onChange: (value: string) => void;
}

/** Radio buttons, as tiles. */
export function Choices({ label, value, options, onChange }: Props): JSX.Element {
  const group = useId();
  return (
    <div class="choices" role="radiogroup" aria-label={label}>
      {options.map((option) => (
        <label key={option.value}>
          <input type="radio" name={group} checked={option.value === value} onChange={() => onChange(option.value)} />
          <strong class="clip">{option.title}</strong>
          <span class="muted small">{option.note}</span>
        </label>
      ))}
    </div>
  );
}
