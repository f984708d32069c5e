// Which panel is open beside the conversation.
import { stored } from '../server/storage';

type Panel = 'side' | 'subagents';

export const panel = stored<Panel | null>('openPanel', null);

// Where a panel hides the conversation (see chat.css), it must not hide the next one too.
addEventListener('hashchange', () => {
  if (matchMedia('(max-width: 1000px)').matches) panel.value = null;
});

export function togglePanel(which: Panel): void {
  panel.value = panel.value === which ? null : which;
}
