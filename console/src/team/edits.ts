// Changing the teams. An edit is a function, so it can be made again on a list that somebody else has changed.
import { computed, signal } from '@preact/signals';
import { api, ApiError } from '../server/api';
import { refresh, teams } from '../server/live';
import type { Schemas, Team } from '../server/types';

/** Changes the list in place, or throws why not. Making it twice must be the same as once. */
export type Edit = (list: Team[]) => void;

const TRIES = 5;
const pending = signal<Edit[]>([]);
let last: Promise<unknown> = Promise.resolve();

/** The server's teams, with the edits that are on their way to it. */
export const shownTeams = computed(() => {
  const list = structuredClone(teams.value);
  for (const edit of pending.value) {
    try {
      edit(list);
    } catch {
      // Saving it fails in the same way, and says why.
    }
  }
  return list;
});

export const saving = computed(() => pending.value.length > 0);

async function save(edit: Edit): Promise<void> {
  for (let tried = 1; ; tried++) {
    const latest = await api.get<Schemas['Teams']>('/api/v1/teams');
    edit(latest.items);
    try {
      await api.put('/api/v1/teams', latest);
      break;
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 409) || tried === TRIES) throw error;
    }
  }
  // It is saved, and the live stream brings it if this cannot.
  await refresh().catch(() => undefined);
}

export function editTeams(edit: Edit): Promise<void> {
  pending.value = [...pending.value, edit];
  const done = last.then(() => save(edit)).finally(() => (pending.value = pending.value.filter((each) => each !== edit)));
  last = done.catch(() => undefined);
  return done;
}

export function teamIn(list: Team[], id: string | undefined): Team {
  const team = list.find((each) => each.id === id);
  if (!team) throw new Error('that team has been removed');
  return team;
}

export function editTeam({ id }: Team, change: (team: Team) => void): Promise<void> {
  return editTeams((list) => change(teamIn(list, id)));
}

/** The members that differ, so that a form leaves alone what was changed elsewhere meanwhile. */
export function changed<T extends object>(before: T, after: T): Partial<T> {
  return Object.fromEntries(Object.entries(after)
    .filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(before[key as keyof T]))) as Partial<T>;
}

export function freshId(): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(4)), (byte) => byte.toString(16).padStart(2, '0')).join('');
}
