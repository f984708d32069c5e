// What the panel's tabs read.
import { useEffect, useRef } from 'preact/hooks';
import { query } from '../server/api';
import { useResource, type Resource } from '../server/hooks';
import { terminals } from '../server/live';
import type { Conversation, Items, Schemas } from '../server/types';

/** Calls reload whenever value changes, but not at first. */
export function useReloadOn(value: unknown, reload: () => void): void {
  const last = useRef(value);
  useEffect(() => {
    if (last.current !== value) reload();
    last.current = value;
  });
}

/** Those in the conversation's directory, which only the server can tell. */
export function useTerminals(conversation: Conversation): Resource<Items<Schemas['Terminal']>> {
  const found = useResource<Items<Schemas['Terminal']>>(`/api/v1/terminals${query({ conversationId: conversation.id })}`);
  useReloadOn(terminals.value.map(({ id, running }) => `${id} ${running}`).join(), found.reload);
  return found;
}
