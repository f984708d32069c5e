// Between a schedule's timing and a person's words for it.
import type { Schemas } from '../../server/types';
import type { Values } from '../../ui/Field';
import { time } from '../../ui/format';
import { given } from '../parts';

export const REPEATS = { daily: 'Every day', weekdays: 'On weekdays', every: 'At an interval', at: 'Once', cron: 'By a cron expression' };
export type Repeat = keyof typeof REPEATS;

export const localZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

export function timingOf(repeat: Repeat, values: Values): Values {
  const when = given(values.when) ?? '';
  const timeZone = given(values.timeZone);
  if (repeat === 'every') return { every: when };
  if (repeat === 'at') return { at: when.replace('T', ' '), timeZone };
  if (repeat === 'cron') return { cron: when, timeZone };
  return { cron: `${when.split(':').map(Number).reverse().join(' ')} * * ${repeat === 'daily' ? '*' : 'mon-fri'}`, timeZone };
}

export function timingText({ every, cron, onceAt, timeZone }: Schemas['Schedule']): string {
  if (every) return `Every ${every}`;
  if (!cron) return onceAt ? `Once, on ${time(onceAt)}` : 'Once';
  const [, minute, hour, days] = /^(\d+) (\d+) \* \* (\*|mon-fri|1-5)$/.exec(cron) ?? [];
  const words = minute && hour
    ? `${days === '*' ? REPEATS.daily : REPEATS.weekdays} at ${hour.padStart(2, '0')}:${minute.padStart(2, '0')}`
    : `Cron ${cron}`;
  return timeZone && timeZone !== localZone ? `${words} (${timeZone})` : words;
}
