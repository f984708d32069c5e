import { useEffect, useState } from 'preact/hooks';

const SETTLE_MS = 180;

/** Typed text, once the typing has paused. Emptying it counts at once. */
export function useSettled(text: string): string {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), text ? SETTLE_MS : 0);
    return () => clearTimeout(timer);
  }, [text]);
  return text && settled;
}
