import { CalendarClock, History, MessageSquare, Pause, Play, Plus, Trash2 } from 'lucide-preact';
import type { JSX } from 'preact';
import { go } from '../../app/router';
import { api, describe, path } from '../../server/api';
import { useResource } from '../../server/hooks';
import type { Items, Schemas } from '../../server/types';
import { Button } from '../../ui/Button';
import { confirm, openDialog } from '../../ui/Dialog';
import { Empty, Loaded } from '../../ui/Empty';
import { Menu } from '../../ui/Menu';
import { Badge, Notice } from '../../ui/Notice';
import { Section } from '../../ui/Page';
import { attempt } from '../../ui/toast';
import { capital, Entry, Records, When } from '../parts';
import { AddSchedule } from './AddSchedule';
import { Runs } from './Runs';
import { timingText } from './timing';

type Schedule = Schemas['Schedule'];

function ScheduleEntry({ schedule, reload }: { schedule: Schedule; reload: () => void }): JSX.Element {
  const { id, preview, state, nextAt, lastRun, problem } = schedule;
  const url = path`/api/v1/schedules/${id}`;
  const act = (verb: string): void => attempt(api.post(`${url}/${verb}`).then(reload));
  const underWay = lastRun?.status === 'waiting' || lastRun?.status === 'running';

  return (
    <Entry
      icon={CalendarClock} name={preview}
      badges={(
        <>
          {state !== 'active' && <Badge tone={state === 'paused' ? 'warning' : 'neutral'}>{capital(state)}</Badge>}
          {underWay && <Badge tone="accent">{capital(lastRun.status)}</Badge>}
          {lastRun?.status === 'failed' && <Badge tone="danger">Failed</Badge>}
          {schedule.author === 'agent' && <Badge>Added by the agent</Badge>}
        </>
      )}
      about={(
        <>
          <bdi>{schedule.agentName}</bdi> · {timingText(schedule)}
          {nextAt && <> · next <When at={nextAt} /></>}
          {lastRun?.endedAt && <> · last run {lastRun.status} <When at={lastRun.endedAt} /></>}
        </>
      )}
      actions={(
        <>
          <Button small disabled={underWay} onClick={() => act('run')}>Run now</Button>
          <Menu
            label={`More for ${preview}`}
            items={[
              { label: 'Last runs', icon: History, run: () => openDialog((close) => <Runs id={id} close={close} />) },
              { label: 'Open the conversation', icon: MessageSquare, run: () => go('chat', schedule.conversationId) },
              state === 'active' && { label: 'Pause', icon: Pause, run: () => act('pause') },
              state === 'paused' && { label: 'Resume', icon: Play, run: () => act('resume') },
              {
                label: 'Remove', icon: Trash2, danger: true,
                run: () => confirm('Remove this schedule?', `“${preview}” runs no more. Its conversation stays.`, 'Remove', () => api.delete(url).then(reload)),
              },
            ]}
          />
        </>
      )}
    >
      {problem && <Notice tone="warning">{describe(problem)}</Notice>}
    </Entry>
  );
}

export function Schedules(): JSX.Element {
  const schedules = useResource<Items<Schedule>>('/api/v1/schedules', { everyMs: 2000 });
  const add = (): void => openDialog((close) => <AddSchedule close={close} done={schedules.reload} />);
  return (
    <Section
      title="Schedules" about="Have an agent act on a prompt later, once or repeatedly."
      actions={<Button kind="primary" icon={Plus} onClick={add}>New schedule</Button>}
    >
      <Loaded from={schedules}>
        {({ items }) => (items.length === 0
          ? <Empty icon={CalendarClock} title="No schedules yet">A morning summary or a nightly test run is a good first one.</Empty>
          : <Records label="Schedules">{items.map((each) => <ScheduleEntry key={each.id} schedule={each} reload={schedules.reload} />)}</Records>)}
      </Loaded>
    </Section>
  );
}
