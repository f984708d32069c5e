import type { JSX } from 'preact';
import { cards } from '../../server/live';
import { useSubagents } from '../subagents/list';
import { RequestCard } from './RequestCard';
import './cards.css';

/** What waits for the user in a conversation, and in all below it. */
export function PendingCards({ id }: { id: string }): JSX.Element {
  const all = Object.values(cards.value).sort((a, b) => a.createdAt.localeCompare(b.createdAt));
  const below = useSubagents(all.some(({ conversationId }) => conversationId !== id) ? id : null).data?.items;
  return (
    <div class="requests" aria-live="polite">
      {all.map((card) => {
        const asker = below?.find((each) => each.id === card.conversationId);
        return (card.conversationId === id || asker) && <RequestCard key={card.id} card={card} asker={asker?.description} />;
      })}
    </div>
  );
}
