import { lazy } from '../ui/lazy';

export interface TerminalProps {
  id: string;
  /** Without it, the terminal is taken to be new. */
  createdAt?: string;
  /** Whether it takes the focus when it appears. By default it does. */
  focused?: boolean;
  /** code is null if a signal ended it, or if it is gone. */
  onExit?: (code: number | null) => void;
}

/** Fills its parent, which must have a height. It fetches xterm by itself. */
export const TerminalView = lazy<TerminalProps>(async () => (await import('./terminal/Screen')).Screen);
