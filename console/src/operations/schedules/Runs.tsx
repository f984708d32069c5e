import type { JSX } from 'preact';
import { href } from '../../app/router';
import { describe, path } from '../../server/api';
import { useResource } from '../../server/hooks';
import type { Schemas } from '../../server/types';
import { Dialog } from '../../ui/Dialog';
import { Loaded } from '../../ui/Empty';
import { duration, time } from '../../ui/format';
import { Badge, type Tone } from '../../ui/Notice';
import { Table } from '../../ui/Page';
import { capital, Facts, plural } from '../parts';
import { timingText } from './timing';
import './schedules.css';

type Run = Schemas['ScheduledRun'];

const TONES: Partial<Record<Run['status'], Tone>> = { running: 'accent', completed: 'success', failed: 'danger', interrupted: 'warning' };

function Row({ run: { status, dueAt, startedAt, endedAt, reason, skipped } }: { run: Run }): JSX.Element {
  return (
    <tr>
      <td>{time(dueAt)}</td>
      <td>
        <Badge tone={TONES[status]}>{capital(status)}</Badge>
        {reason && <p class="muted small">{describe(reason)}</p>}
        {skipped > 0 && <p class="muted small">{plural(skipped, 'run')} skipped meanwhile.</p>}
      </td>
      <td class="number">{startedAt && endedAt ? duration(Date.parse(endedAt) - Date.parse(startedAt)) : '–'}</td>
    </tr>
  );
}

export function Runs({ id, close }: { id: string; close: () => void }): JSX.Element {
  const schedule = useResource<Schemas['Schedule']>(path`/api/v1/schedules/${id}`, { everyMs: 1000 });
  return (
    <Dialog title="Last runs" onClose={close}>
      <Loaded from={schedule}>
        {(data) => (
          <>
            <p class="schedule-prompt" tabIndex={0}>{data.prompt}</p>
            <Facts of={{
              Agent: data.agentName,
              When: timingText(data),
              'Next run': data.nextAt && time(data.nextAt),
              Results: <a href={href('chat', data.conversationId)} onClick={close}>Open the conversation</a>,
            }}
            />
            {!data.runs?.length ? <p class="muted">It has not run yet.</p> : (
              <Table label="Runs">
                <thead><tr><th>Due</th><th>Outcome</th><th class="number">Took</th></tr></thead>
                <tbody>{data.runs.map((run) => <Row key={run.turnId} run={run} />)}</tbody>
              </Table>
            )}
          </>
        )}
      </Loaded>
    </Dialog>
  );
}
