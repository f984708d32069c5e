// Whether a conversation is at work, or waits for the user.
import { computed } from '@preact/signals';
import type { JSX } from 'preact';
import { cards, conversations, work } from '../server/live';
import { Spinner } from '../ui/Notice';

/** The conversations with a card, and all those above them. */
const waiting = computed(() => {
  const ids = new Set<string>();
  for (const card of Object.values(cards.value)) {
    for (let id: string | null | undefined = card.conversationId; id && !ids.has(id); id = conversations.value[id]?.parentId) {
      ids.add(id);
    }
  }
  return ids;
});

/** One mark for all of ids. Waiting wins, since only the user can end it. */
export function StatusMark({ ids }: { ids: string[] }): JSX.Element | null {
  if (ids.some((id) => waiting.value.has(id))) {
    return <span class="waiting-mark" role="img" aria-label="Waiting for you" title="Waiting for you" />;
  }
  return ids.some((id) => work.value[id]?.active) ? <Spinner label="Working" /> : null;
}
