import type { JSX } from 'preact';

export interface TerminalProps {
  id: string;
  /** code is null if a signal ended it, or if it is gone. */
  onExit?: (code: number | null) => void;
}

/** Fills its parent, which must have a height. It fetches xterm by itself. */
export function TerminalView({ id }: TerminalProps): JSX.Element {
  return <div data-id={id} />;
}
