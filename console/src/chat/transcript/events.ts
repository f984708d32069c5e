// What a conversation's log holds, as muster-api(7) describes it.
import type { Schemas } from '../../server/types';

export type Message = Schemas['Message'];
export type Page = Schemas['Messages'];
export type Image = Schemas['Images'][number];
export type RunStatus = Schemas['Subagent']['status'];

export interface Step {
  content: string;
  status: 'pending' | 'in_progress' | 'completed';
}

export interface Edit {
  oldText?: string;
  newText?: string;
  diffText?: string;
}

export interface Change {
  path: string;
  edits?: Edit[];
}

export interface ToolResult {
  content: string;
  isError: boolean;
  details?: { truncated?: boolean; keptInput?: number; exitCode?: number; todos?: Step[] };
}

export interface Run {
  subagentId: string;
  name?: string;
  subagentType: string;
  description: string;
  prompt?: string;
  status?: RunStatus;
  report?: string;
  toolCallCount?: number;
  startedAt: string;
  endedAt?: string;
}

export type TurnEvent =
  | { type: 'text_delta' | 'thinking_delta'; text: string }
  | { type: 'response'; content: string }
  | { type: 'agent_retry'; attempt: number; reason: string }
  | { type: 'tool_use_start'; id: string; name: string; input?: unknown }
  | { type: 'tool_use_delta'; partial_json: string }
  | ({ type: 'tool_result'; id: string } & ToolResult)
  | { type: 'question'; id: string; question: string }
  | { type: 'steered'; id: string; origin: Message['origin']; text: string }
  | { type: 'file_attached'; name: string; size: number; error?: string }
  | { type: 'context_compacted'; overflow: boolean }
  | { type: 'mcp_server_error'; server: string; error: string }
  | ({ type: 'subagent_started' | 'subagent_finished' } & Run)
  | { type: 'report'; session: string; status: Schemas['Delegation']['status'] }
  | { type: 'delegation_note'; session?: string; text: string }
  | { type: 'file_changed'; files: string[]; changes?: Change[] }
  | { type: 'activity'; id: string; phase: string; title: string }
  | { type: 'error'; error: string }
  | { type: 'engine_silent' | 'stop_unconfirmed' | 'agent_spawned' | 'subagent_progress' };

export interface Entry {
  seq: number;
  msgId: string;
  timestamp: string;
  payload:
    | { type: 'accepted' }
    | { type: 'event'; event: TurnEvent }
    | { type: 'done'; outcome: 'completed' | 'cancelled' }
    | { type: 'error'; error: string; code?: string };
}

/** A member of a tool's input, which a model wrote and so may be anything. */
export function member(value: unknown, name: string): unknown {
  return typeof value === 'object' && value !== null ? (value as Record<string, unknown>)[name] : undefined;
}

/** The first of these members that is text. */
export function textOf(value: unknown, ...names: string[]): string | undefined {
  return names.map((name) => member(value, name)).find((found) => typeof found === 'string');
}
