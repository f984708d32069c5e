import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { api } from '../../server/api';
import { FormDialog } from '../../ui/Dialog';
import { Field, type Values } from '../../ui/Field';
import { AgentField, VERBATIM } from '../parts';
import { localZone, REPEATS, timingOf, type Repeat } from './timing';

function WhenField({ repeat }: { repeat: Repeat }): JSX.Element {
  switch (repeat) {
    case 'every':
      return <Field label="Interval" hint="Such as 20m, 1h30m or 2d, counted from now."><input name="when" required {...VERBATIM} /></Field>;
    case 'cron':
      return <Field label="Expression" hint="Such as 30 9 * * mon-fri."><input name="when" required {...VERBATIM} /></Field>;
    case 'at':
      return <Field label="Date and time"><input name="when" type="datetime-local" required /></Field>;
    default:
      return <Field label="Time"><input name="when" type="time" required defaultValue="09:00" /></Field>;
  }
}

export function AddSchedule({ close, done }: { close: () => void; done: () => void }): JSX.Element {
  const [repeat, setRepeat] = useState<Repeat>('daily');
  const add = (values: Values): Promise<void> =>
    api.post('/api/v1/schedules', { agentId: values.agentId, prompt: values.prompt, ...timingOf(repeat, values) }).then(done);

  return (
    <FormDialog title="New schedule" submit="Create" onClose={close} onSubmit={add}>
      <AgentField label="Agent" />
      <Field label="Prompt" hint="Its runs share a conversation of their own.">
        <textarea name="prompt" required rows={4} placeholder="Summarize yesterday’s commits" />
      </Field>
      <Field label="Repeat">
        <select value={repeat} onChange={({ currentTarget }) => setRepeat(currentTarget.value as Repeat)}>
          {Object.entries(REPEATS).map(([value, words]) => <option key={value} value={value}>{words}</option>)}
        </select>
      </Field>
      <WhenField key={repeat} repeat={repeat} />
      {repeat !== 'every' && <Field label="Time zone"><input name="timeZone" required defaultValue={localZone} {...VERBATIM} /></Field>}
    </FormDialog>
  );
}
