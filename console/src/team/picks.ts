// The assignment table's cells, and where it has gaps.
import type { Agent, Schemas, Team } from '../server/types';
import { agentOf } from './seats';

export type Pick = Schemas['Pick'];
export type Level = 'normal' | 'hard';

export const LEVELS: Record<Level, string> = { normal: 'Routine', hard: 'Hard' };

export function pickOf({ assign = {} }: Team, type: string, level: Level): Pick | undefined {
  return Object.hasOwn(assign, type) ? assign[type]?.[level] : undefined;
}

export function setPick(team: Team, type: string, level: Level, pick: Pick | undefined): void {
  team.assign = { ...team.assign, [type]: { normal: pickOf(team, type, 'normal'), hard: pickOf(team, type, 'hard'), [level]: pick } };
}

export function memberOf(team: Team, pick: Pick | undefined): Agent | undefined {
  return pick?.profile && team.members?.includes(pick.profile) ? agentOf(pick.profile) : undefined;
}

/** Without a hard pick the routine one applies, so that is no gap. */
export function isGap(team: Team, type: string, level: Level): boolean {
  const pick = pickOf(team, type, level);
  return (level === 'normal' || pick !== undefined) && (memberOf(team, pick)?.status ?? 'disabled') === 'disabled';
}

export function gapsOf(team: Team): { type: string; level: Level }[] {
  return (team.types ?? []).flatMap(({ id: type }) =>
    (['normal', 'hard'] as const).filter((level) => isGap(team, type, level)).map((level) => ({ type, level })));
}

/** A model that was chosen for one engine may mean nothing to another. */
export function assign(team: Team, type: string, level: Level, agent: Agent): void {
  const pick = pickOf(team, type, level);
  const before = agentOf(pick?.profile) ?? agent;
  const model = (before.config.engine ?? 'native') === (agent.config.engine ?? 'native') ? pick?.model : undefined;
  setPick(team, type, level, { ...pick, profile: agent.id, model });
}
