// Reads what the filter asks for into the live state, from which the rows are made.
import { useEffect, useRef } from 'preact/hooks';
import { absent } from '../chat/conversation';
import { api, path, query } from '../server/api';
import { cards, conversations, remember } from '../server/live';
import type { Conversation, Schemas } from '../server/types';
import { rowsOf, type Filter, type Row } from './rows';
import { usePages } from './usePages';

interface Hits {
  items: Schemas['Hit'][];
  next?: number;
  indexing: boolean;
}

export interface Listing {
  rows: Row[];
  /** Each conversation's newest message that matches. */
  hits: ReadonlyMap<string, Schemas['Hit']>;
  indexing: boolean;
  busy: boolean;
  error?: string;
  more?: () => void;
}

/** Asks for each of ids that the live state lacks. */
function useKnown(ids: string[]): void {
  const asked = useRef(new Set<string>());
  const lacking = [...new Set(ids)].filter((id) => !conversations.value[id]);
  useEffect(() => {
    for (const id of lacking.filter((each) => !asked.current.has(each))) {
      asked.current.add(id);
      // One that is gone has no row, and is not asked for again.
      api.get<Conversation>(path`/api/v1/conversations/${id}`).then((found) => {
        remember(found);
        asked.current.delete(id);
      }, () => undefined);
    }
  }, [lacking.join()]);
}

export function useRows(filter: Filter): Listing {
  const { text, agentId, archived } = filter;
  const titles = usePages<Schemas['Conversations']>(
    `/api/v1/conversations${query({ text, agentId, archived, executor: 'any', limit: 200 })}`,
    ({ nextCursor }) => (nextCursor ? `cursor=${encodeURIComponent(nextCursor)}` : undefined),
    ({ items }) => remember(...items),
  );
  const messages = usePages<Hits>(
    // The index has only words.
    /[\p{L}\p{N}]/u.test(text) ? `/api/v1/search${query({ query: text, agentId, limit: 50 })}` : null,
    ({ next }) => (next === undefined ? undefined : `before=${next}`),
  );
  const hits = new Map(messages.pages.flatMap(({ items }) => items).reverse().map((hit) => [hit.conversationId, hit]));
  const known = Object.values(conversations.value).filter(({ id }) => !absent.value[id]);
  const rows = rowsOf(known, filter, hits);
  // A card marks all those above it, so its sub-agent and each one's parent must be known too.
  const asking = Object.values(cards.value).map(({ conversationId }) => conversationId);
  useKnown([...hits.keys(), ...asking, ...known.flatMap(({ source, parentId }) => source?.leadSessionId ?? parentId ?? [])]);

  return {
    rows,
    hits,
    indexing: messages.pages.some((page) => page.indexing),
    busy: titles.busy || messages.busy,
    error: titles.error ?? messages.error,
    more: (titles.more ?? messages.more) && (() => {
      titles.more?.();
      messages.more?.();
    }),
  };
}
