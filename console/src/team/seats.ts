// Who may sit where in the teams, and moving them there.
import { signal } from '@preact/signals';
import type { HTMLAttributes } from 'preact';
import { agents } from '../server/live';
import type { Agent, Team } from '../server/types';
import { attempt } from '../ui/toast';
import { editTeams, teamIn } from './edits';

export type Seat = 'lead' | 'member';

export interface Move {
  agent: Agent;
  /** The team that it leaves. */
  from?: string;
}

export const dragged = signal<Move | null>(null);

export function agentOf(id: string | null | undefined): Agent | undefined {
  return agents.value.find((agent) => agent.id === id);
}

export function seated(team: Team, seat: Seat): Agent[] {
  return (seat === 'lead' ? [team.lead] : team.members ?? []).flatMap((id) => agentOf(id) ?? []);
}

/** Why the move cannot be made, if it cannot. */
export function obstacle(list: Team[], { agent, from }: Move, team: Team, seat: Seat): string | undefined {
  const others = list.filter(({ id }) => id !== team.id && id !== from);
  const led = others.find(({ lead }) => lead === agent.id);
  const joined = seat === 'lead' ? others.find(({ members }) => members?.includes(agent.id)) : undefined;
  if (led) return `a lead can be in no other team, and ${agent.name} leads ${led.name}`;
  return joined && `a member cannot also lead, and ${agent.name} is in ${joined.name}`;
}

export function unseat(team: Team, { id }: Agent): void {
  if (team.lead === id) team.lead = null;
  team.members = team.members?.filter((member) => member !== id);
}

export function place(move: Move, { id }: Team, seat: Seat): void {
  attempt(editTeams((list) => {
    const team = teamIn(list, id);
    const why = obstacle(list, move, team, seat);
    if (why) throw new Error(why);
    if (seat === 'member' && team.members?.includes(move.agent.id)) return;
    for (const each of list) if (each === team || each.id === move.from) unseat(each, move.agent);
    if (seat === 'lead') team.lead = move.agent.id;
    else team.members = [...team.members ?? [], move.agent.id];
  }));
}

export function draggable(move: Move): HTMLAttributes<HTMLLIElement> {
  return {
    draggable: true,
    onDragStart: ({ dataTransfer }) => {
      dataTransfer?.setData('application/x-muster-agent', move.agent.id);
      dragged.value = move;
    },
    onDragEnd: () => (dragged.value = null),
  };
}
