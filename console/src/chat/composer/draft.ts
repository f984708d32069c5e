// What the user has written and not yet sent, for each conversation and for "new".
import { signal } from '@preact/signals';
import { cache, stored } from '../../server/storage';

export interface Attachment {
  id: string;
  name: string;
  size: number;
  /** Set if the model gets it as an image. */
  mediaType?: string;
}

export interface Citation {
  conversationId: string;
  title: string;
}

/** The last try to send a draft. */
export interface Try {
  id: string;
  content: string;
  /** Stays when the draft is changed between tries. */
  firstId: string;
}

export interface Draft {
  text: string;
  attachments: Attachment[];
  references: Citation[];
  tried?: Try;
  /** Ids of the files and references that the server has already, by "conversation/part". */
  uploaded?: Record<string, string>;
}

const EMPTY: Draft = { text: '', attachments: [], references: [] };
const drafts = stored<Record<string, Draft>>('drafts', {}, true);
/** Attachments' bytes are too large for localStorage. This also serves a browser that refuses the cache. */
const blobs = new Map<string, Blob>();

/** Why the last send or attachment of a draft failed. */
export const problems = signal<Record<string, string | undefined>>({});

export function report(key: string, problem?: string): void {
  problems.value = { ...problems.value, [key]: problem };
}

/** crypto.randomUUID() is missing from pages that are served over plain HTTP. */
export function newId(): string {
  return [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, '0')).join('');
}

export function draftOf(key: string): Draft {
  return drafts.value[key] ?? EMPTY;
}

export function isBlank({ text, attachments, references }: Draft): boolean {
  return !text.trim() && attachments.length + references.length === 0;
}

export function editDraft(key: string, values: Partial<Draft>): void {
  const { [key]: old = EMPTY, ...others } = drafts.value;
  const draft = { ...old, ...values };
  for (const { id } of old.attachments.filter((each) => !draft.attachments.includes(each))) {
    blobs.delete(id);
    void cache.remove(`attachment:${id}`);
  }
  drafts.value = isBlank(draft) && !draft.text ? others : { ...others, [key]: draft };
}

export function discardDraft(key: string): void {
  editDraft(key, EMPTY);
}

export async function keepBlob(id: string, blob: Blob): Promise<void> {
  blobs.set(id, blob);
  await cache.set(`attachment:${id}`, blob);
}

export async function blobOf({ id }: Attachment): Promise<Blob | undefined> {
  return blobs.get(id) ?? cache.get<Blob>(`attachment:${id}`);
}
