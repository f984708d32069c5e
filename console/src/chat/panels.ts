// Which panel is open beside the conversation.
import { stored } from '../server/storage';

type Panel = 'side' | 'subagents';

export const panel = stored<Panel | null>('openPanel', null);

export function togglePanel(which: Panel): void {
  panel.value = panel.value === which ? null : which;
}
