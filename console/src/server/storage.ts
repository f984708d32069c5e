// What this browser keeps. All of it goes when its session ends.
import { effect, signal, type Signal } from '@preact/signals';
import { clear, del, get, set } from 'idb-keyval';

/** A small value that survives a reload. With `shared`, it also follows other windows. */
export function stored<T>(name: string, initial: T, shared = false): Signal<T> {
  const key = `muster.${name}`;
  const read = (): T => JSON.parse(localStorage.getItem(key) ?? JSON.stringify(initial)) as T;
  const value = signal(read());
  effect(() => {
    const text = JSON.stringify(value.value);
    if (text === JSON.stringify(initial)) localStorage.removeItem(key);
    else localStorage.setItem(key, text);
  });
  if (shared) {
    addEventListener('storage', (event) => {
      if (event.key === key || event.key === null) value.value = read();
    });
  }
  return value;
}

/** Larger things. A browser may refuse to keep them, which costs only the offline view. */
export const cache = {
  get: <T>(key: string): Promise<T | undefined> => get<T>(key).catch(() => undefined),
  set: (key: string, value: unknown): Promise<void> => set(key, value).catch(() => undefined),
  remove: (key: string): Promise<void> => del(key).catch(() => undefined),
};

export const transcriptKey = (conversation: string): string => `transcript:${conversation}`;

export async function forgetAll(): Promise<void> {
  localStorage.clear();
  await clear().catch(() => undefined);
}
