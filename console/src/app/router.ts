// Places are in the fragment, so mgmtd serves one page and none can collide with a route.
import { signal } from '@preact/signals';

function read(): string[] {
  try {
    return location.hash.startsWith('#/') ? location.hash.slice(2).split('/').map(decodeURIComponent) : [];
  } catch {
    return [];
  }
}

/** Such as ["chat", ID], ["team"] or ["server", "spend"]. */
export const route = signal(read());
addEventListener('hashchange', () => (route.value = read()));

export function href(...parts: string[]): string {
  return `#/${parts.map(encodeURIComponent).join('/')}`;
}

export function go(...parts: string[]): void {
  location.hash = href(...parts);
}

/** The same, without a step in the history. */
export function redirect(...parts: string[]): void {
  location.replace(href(...parts));
}
