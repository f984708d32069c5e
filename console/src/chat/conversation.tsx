// Reading one conversation, and what can be done to it as a whole.
import { signal } from '@preact/signals';
import { Archive, ArchiveRestore, Pencil, Trash2 } from 'lucide-preact';
import { useEffect, useState } from 'preact/hooks';
import { api, ApiError, describe, path } from '../server/api';
import { changes, conversations, remember, teams } from '../server/live';
import type { Conversation, Schemas } from '../server/types';
import { confirm, FormDialog, openDialog } from '../ui/Dialog';
import { Field } from '../ui/Field';
import type { MenuItem } from '../ui/Menu';
import { attempt } from '../ui/toast';
import { discardDraft } from './composer/draft';
import { closeTab } from './tabs';

type Absence = 'deleted' | 'unknown';

/** Conversations that the server has said it does not have. */
export const absent = signal<Readonly<Record<string, Absence>>>({});

export function titleOf(conversation: Conversation): string {
  return conversation.title ?? 'Untitled';
}

export function leadsTeam({ agentId, source, parentId }: Conversation): boolean {
  return !source && !parentId && teams.value.some((team) => team.lead === agentId);
}

export function isSubagent({ parentId, source }: Conversation): boolean {
  return parentId !== null && source === null;
}

function markAbsent(id: string, absence: Absence): void {
  absent.value = { ...absent.value, [id]: absence };
  discardDraft(id);
}

/** Only Dash's route tells a deleted conversation from one that never was. */
async function explainAbsence(id: string): Promise<void> {
  const tombstone = await api.get<{ status: string }>(path`/conversations/${id}`).catch((failure: unknown) => {
    if (failure instanceof ApiError && [400, 404].includes(failure.status)) return undefined;
    throw failure;
  });
  markAbsent(id, tombstone?.status === 'deleted' ? 'deleted' : 'unknown');
}

/** The live stream leaves out old and archived conversations, so those are asked for. */
export function useConversation(id: string): { conversation?: Conversation; absence?: Absence; error?: string } {
  const [error, setError] = useState<string>();
  const known = conversations.value[id];
  const absence = known?.status === 'deleted' ? 'deleted' : absent.value[id];
  const lacking = !known && !absence;

  useEffect(() => {
    if (absence) return;
    const request = new AbortController();
    setError(undefined);
    api.get<Conversation>(path`/api/v1/conversations/${id}`, request.signal).then(remember, (failure: unknown) => {
      if (failure instanceof ApiError && failure.status === 404) return explainAbsence(id);
      throw failure;
    }).catch((failure: unknown) => request.signal.aborted || setError(describe(failure)));
    return () => request.abort();
  }, [id, lacking, changes.value['*']]);

  return absence ? { absence } : { conversation: known, error };
}

export async function change(id: string, values: Schemas['ConversationChange']): Promise<void> {
  remember(await api.patch<Conversation>(path`/api/v1/conversations/${id}`, values));
}

export function setArchived(id: string, archived: boolean): void {
  attempt(api.post<Conversation>(path`/api/v1/conversations/${id}/${archived ? 'archive' : 'unarchive'}`).then(remember));
}

export function stopTurn(id: string): void {
  attempt(api.post(path`/api/v1/conversations/${id}/cancel`));
}

function rename(conversation: Conversation): void {
  openDialog((close) => (
    <FormDialog title="Rename conversation" submit="Rename" onClose={close} onSubmit={({ title }) => change(conversation.id, { title })}>
      <Field label="Title">
        <input name="title" required maxLength={1000} defaultValue={conversation.title ?? ''} onFocus={({ currentTarget }) => currentTarget.select()} />
      </Field>
    </FormDialog>
  ));
}

function remove(conversation: Conversation): void {
  const { id } = conversation;
  confirm('Delete this conversation?', `“${titleOf(conversation)}” and its messages are erased for good.`, 'Delete', async () => {
    await api.delete(path`/api/v1/conversations/${id}`);
    closeTab(id);
    markAbsent(id, 'deleted');
  });
}

export function actionsFor(conversation: Conversation): MenuItem[] {
  const deletion = { label: 'Delete', icon: Trash2, danger: true, run: () => remove(conversation) };
  if (conversation.status === 'archived') {
    return [{ label: 'Unarchive', icon: ArchiveRestore, run: () => setArchived(conversation.id, false) }, deletion];
  }
  return [
    { label: 'Rename', icon: Pencil, run: () => rename(conversation) },
    { label: 'Archive', icon: Archive, run: () => setArchived(conversation.id, true) },
    deletion,
  ];
}
