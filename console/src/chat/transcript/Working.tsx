import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { connection, work } from '../../server/live';
import type { Work } from '../../server/types';
import { duration } from '../../ui/format';
import type { Turn } from './turn';

function Elapsed({ since }: { since: string }): JSX.Element {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return <span>{duration(now - Date.parse(since))}</span>;
}

function doing(turn: Turn, state: Work | undefined): string {
  const part = turn.parts.at(-1);
  if (state?.stopping) return 'Stopping';
  if (state?.pending) return 'Waiting for you';
  if (state?.suspect) return 'The engine is silent, and may be stuck';
  return part?.kind === 'thinking' && part.draft ? 'Thinking' : 'Working';
}

/** Always in the page, so that a screen reader hears it change. */
export function Working({ id, turn }: { id: string; turn: Turn | undefined }): JSX.Element {
  const state = work.value[id];
  const active = turn?.running && connection.value !== 'offline';
  let label = state?.retryWaiting ? 'The task failed, and will be continued' : '';
  if (turn?.running) label = active ? doing(turn, state) : 'This turn was still running when last seen';
  return (
    <div class="transcript-working row muted small">
      {active && <span class="transcript-pulse" />}
      <span role="status">{label}</span>
      {active && <Elapsed since={turn.at} />}
    </div>
  );
}
