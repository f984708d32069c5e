// Sending a draft, so that a retry after any failure adds nothing twice.
import { signal } from '@preact/signals';
import { api, ApiError, describe, path, query } from '../../server/api';
import type { Schemas } from '../../server/types';
import { blobOf, draftOf, editDraft, newId, report, type Attachment, type Draft, type Try } from './draft';

export type WhenBusy = 'steer' | 'queue';

const TEXT_MAX = 1024 * 1024;

/** The keys of the drafts that are on their way. */
export const sending = signal<string[]>([]);

async function contentOf(attachment: Attachment): Promise<Blob> {
  const blob = await blobOf(attachment);
  if (!blob) throw new Error(`this browser no longer has ${attachment.name}; remove it and attach it again`);
  return blob;
}

function base64(blob: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve((reader.result as string).replace(/^[^,]*,/, ''));
    reader.onerror = () => reject(new Error('an image could not be read'));
    reader.readAsDataURL(blob);
  });
}

async function partsOf(key: string, draft: Draft, target: string): Promise<Partial<Schemas['NewMessage']>> {
  const base = path`/api/v1/conversations/${target}`;
  const upload = async (part: string, url: string, body: unknown): Promise<string> => {
    const slot = `${target}/${part}`;
    const id = draftOf(key).uploaded?.[slot] ?? (await api.post<{ id: string }>(base + url, body)).id;
    editDraft(key, { uploaded: { ...draftOf(key).uploaded, [slot]: id } });
    return id;
  };
  const images = [], files = [], references = [];
  for (const each of draft.attachments) {
    if (each.mediaType) images.push({ mediaType: each.mediaType, data: await base64(await contentOf(each)) });
    else files.push(await upload(each.id, `/files${query({ name: each.name })}`, await contentOf(each)));
  }
  for (const { conversationId } of draft.references) references.push(await upload(conversationId, '/references', { conversationId }));
  return { images, files, references };
}

/** An unchanged draft keeps its id. A changed one must not, or it would be lost if the last try did arrive. */
function nextTry(key: string, draft: Draft): Try {
  const content = JSON.stringify([draft.text, draft.attachments, draft.references]);
  const id = draft.tried?.content === content ? draft.tried.id : newId();
  const tried = { id, content, firstId: draft.tried?.firstId ?? id };
  editDraft(key, { tried });
  return tried;
}

/** Takes out what was sent, and leaves what has been added meanwhile. */
function settle(key: string, sent: Draft): void {
  const { text, attachments, references } = draftOf(key);
  editDraft(key, {
    text: text.startsWith(sent.text) ? text.slice(sent.text.length) : text,
    attachments: attachments.filter(({ id }) => !sent.attachments.some((each) => each.id === id)),
    references: references.filter(({ conversationId }) => !sent.references.some((each) => each.conversationId === conversationId)),
    tried: undefined,
    uploaded: undefined,
  });
}

/** Gives the conversation's id, or undefined if the draft stays. */
export async function deliver(
  key: string, whenBusy: WhenBusy, conversation: (firstId: string) => Promise<string> | string = () => key,
): Promise<string | undefined> {
  if (sending.value.includes(key)) return undefined;
  sending.value = [...sending.value, key];
  report(key);
  try {
    const draft = draftOf(key);
    if (new Blob([draft.text]).size > TEXT_MAX) throw new Error('a message can have 1 MiB of text; attach it as a file');
    const { id, firstId } = nextTry(key, draft);
    const target = await conversation(firstId);
    await api.post(path`/api/v1/conversations/${target}/messages`, { id, text: draft.text, whenBusy, ...await partsOf(key, draft, target) });
    settle(key, draft);
    return target;
  } catch (error) {
    const unsure = error instanceof ApiError && (error.status === 0 || error.status >= 500);
    report(key, unsure ? `${describe(error)} Send it again: it will not be added twice.` : `Not sent. ${describe(error)}`);
    return undefined;
  } finally {
    sending.value = sending.value.filter((each) => each !== key);
  }
}
