import { lazy } from '../ui/lazy';

export interface TerminalProps {
  id: string;
  /** It was not started just now, so nothing waits for answers to the queries in its first output. */
  resumed?: boolean;
  /** Whether it takes the focus when it appears. By default it does. */
  focused?: boolean;
  /** code is null if a signal ended it, or if it is gone. */
  onExit?: (code: number | null) => void;
}

/** Fills its parent, which must have a height. It fetches xterm by itself. */
export const TerminalView = lazy<TerminalProps>(async () => (await import('./terminal/Screen')).Screen);
