// Muster's own objects come from api/openapi.json. Dash's are not described there.
import type { components, paths } from './schema';

export type Schemas = components['schemas'];
export type Conversation = Schemas['Conversation'];
export type Project = Schemas['Project'];
export type Team = Schemas['Team'];
export type Work = Schemas['Work'];
export type Statistics = Schemas['Statistics'];
/** A question, or an approval, that waits for the user. */
export type Card = Schemas['Request'];

export type Tier = 'plan' | 'workspace' | 'full';

export interface AgentConfig {
  name: string;
  model: string;
  systemPrompt: string;
  engine?: string;
  role?: string;
  tier?: Tier;
  thinking?: string;
  workspace?: string;
  allowHosts?: string[];
  mcpServers?: string[];
}

export interface Agent {
  id: string;
  name: string;
  status: 'registered' | 'active' | 'disabled';
  config: AgentConfig;
}

export type State = Omit<paths['/api/v1/state']['get']['responses'][200]['content']['application/json'], 'agents'> & {
  agents: Agent[];
};

export type LiveLine = Schemas['LiveLine'];
export type TranscriptPiece = Extract<LiveLine, { type: 'transcript' }>['value'];

export interface Items<T> {
  items: T[];
}
