import { useComputed } from '@preact/signals';
import { useEffect, useRef, useState } from 'preact/hooks';
import { query } from '../../server/api';
import { useResource, type Resource } from '../../server/hooks';
import { conversations } from '../../server/live';
import type { Items, Schemas } from '../../server/types';

export type Subagent = Schemas['Subagent'];

/** The live stream tells when one starts or ends, but not of its calls. */
const PROGRESS_MS = 2000;

export function isLive(status: Subagent['status']): boolean {
  return status === 'running' || status === 'waiting_input';
}

/** All below a conversation, parents first. */
export function useSubagents(id: string | null): Resource<Items<Subagent>> {
  const [working, setWorking] = useState(false);
  const list = useResource<Items<Subagent>>(id && `/api/v1/subagents${query({ conversationId: id })}`, {
    everyMs: working ? PROGRESS_MS : undefined,
  });
  const news = useComputed(() => Object.values(conversations.value)
    .filter(({ parentId }) => parentId).map((child) => `${child.id}:${child.revision}`).join()).value;
  const seen = useRef(news);

  useEffect(() => setWorking(list.data?.items.some(({ status }) => isLive(status)) ?? false), [list.data]);
  useEffect(() => {
    if (news !== seen.current) list.reload();
    seen.current = news;
  }, [news]);
  return list;
}
