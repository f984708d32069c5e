// The status's flat list as a tree, by the rules of cli/process_tree.c.
import type { Schemas } from '../../server/types';

export type Process = Schemas['Process'];

export interface Branch {
  process: Process;
  depth: number;
}

/** Parents come before their children. What has outlived its parent hangs from the supervisor. */
export function tree([root, ...rest]: Process[]): Branch[] {
  if (!root) return [];
  // The status has an agent's current process before one that drains.
  const agentds = new Map(rest.filter(({ role }) => role === 'agentd').reverse()
    .map((each) => [each.parentConversation ? each.conversation : each.agentId, each]));
  const below = new Map<Process, Process[]>();
  for (const each of rest) {
    const conversation = each.parentConversation ?? each.conversation;
    const parent = (conversation ? agentds.get(conversation) ?? agentds.get(each.agentId) : undefined) ?? root;
    below.set(parent, [...below.get(parent) ?? [], each]);
  }
  const walk = (process: Process, depth: number): Branch[] =>
    [{ process, depth }, ...(below.get(process) ?? []).flatMap((child) => walk(child, depth + 1))];
  return walk(root, 0);
}

/** By pid, each process's share of one processor between two readings. */
export function shares(before: Process[], now: Process[], elapsedMs: number): Map<number, number> {
  const spent = new Map(before.map(({ pid, cpuMs }) => [pid, cpuMs]));
  return new Map(now.flatMap(({ pid, cpuMs }) => {
    const earlier = spent.get(pid);
    return cpuMs === undefined || earlier === undefined || cpuMs < earlier ? [] : [[pid, (cpuMs - earlier) / Math.max(elapsedMs, 1)]];
  }));
}
