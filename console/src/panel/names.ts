/** A file's name, with the characters that would hide or reorder the rest spelled out. */
export function legible(name: string): string {
  return name.replace(/[\p{Cc}\p{Bidi_Control}\u200b\u2028\u2029\ufeff]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
