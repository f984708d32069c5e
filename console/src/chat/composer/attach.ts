// Adding files to a draft, within the limits of muster-api(7).
import { bytes } from '../../ui/format';
import { draftOf, editDraft, keepBlob, newId, report, type Attachment } from './draft';

const MIB = 1024 * 1024;
const COUNT_MAX = 8;
const IMAGE_MAX = 5 * MIB;
const IMAGES_MAX = 12 * MIB;
const FILE_MAX = 20 * MIB;
const NAME_MAX = 200;

export const LIMITS = 'Up to 8 images (5 MiB each, 12 MiB together) and 8 other files (20 MiB each).';

/** By content, since a file's type is only its name's ending. */
async function imageType(blob: Blob): Promise<string | undefined> {
  const head = String.fromCharCode(...new Uint8Array(await blob.slice(0, 12).arrayBuffer()));
  if (head.startsWith('\x89PNG')) return 'image/png';
  if (head.startsWith('\xff\xd8\xff')) return 'image/jpeg';
  if (/^GIF8[79]a/.test(head)) return 'image/gif';
  return head.startsWith('RIFF') && head.endsWith('WEBP') ? 'image/webp' : undefined;
}

/** Without what could hide a name's true ending or make a path of it, and short enough for the server. */
function tidyName(name: string): string {
  const letters = Array.from(name.replace(/[\p{Cc}\p{Bidi_Control}/\\]/gu, '_').replace(/^\.{0,2}$/, 'file'));
  while (new TextEncoder().encode(letters.join('')).length > NAME_MAX) letters.splice(letters.length >> 1, 1);
  return letters.join('');
}

function refusal(added: Attachment, present: Attachment[]): string | undefined {
  const alike = present.filter(({ mediaType }) => !mediaType === !added.mediaType);
  if (alike.length >= COUNT_MAX) return `a message can have ${COUNT_MAX} ${added.mediaType ? 'images' : 'files'}`;
  if (added.mediaType && alike.reduce((sum, { size }) => sum + size, added.size) > IMAGES_MAX) {
    return 'the images of a message can have 12 MiB together';
  }
  return undefined;
}

/** Gives what the user should be told, if anything. */
async function attachOne(key: string, file: File): Promise<string | undefined> {
  const name = tidyName(file.name);
  if (file.size > FILE_MAX) return `${name} was left out: it has ${bytes(file.size)}, and a file can have 20 MiB.`;
  // A copy, so that a later change on disk cannot spoil the draft.
  const blob = await file.arrayBuffer().then((content) => new Blob([content]), () => undefined);
  if (!blob) return `${name} was left out: it is a folder, or cannot be read.`;
  const type = await imageType(blob);
  const added = { id: newId(), name, size: blob.size, mediaType: blob.size > IMAGE_MAX ? undefined : type };
  const reason = refusal(added, draftOf(key).attachments);
  if (reason) return `${name} was left out: ${reason}.`;
  await keepBlob(added.id, blob);
  editDraft(key, { attachments: [...draftOf(key).attachments, added] });
  return type && !added.mediaType ? `${name} is over 5 MiB, so the agent gets it as a file and not as an image.` : undefined;
}

export async function attach(key: string, files: File[]): Promise<void> {
  const notes = [];
  for (const file of files) notes.push(await attachOne(key, file));
  const [first, ...more] = notes.filter(Boolean);
  report(key, first && [first, ...more.slice(0, 2), ...more.length > 2 ? [`And ${more.length - 2} more.`] : []].join(' '));
}
