// The models on offer. A page may have dozens of choosers, so they share one reading.
import { signal } from '@preact/signals';
import { useEffect } from 'preact/hooks';
import { api } from '../server/api';
import type { Items, Schemas } from '../server/types';

export interface Model {
  /** PROVIDER/MODEL */
  value: string;
  label: string;
  provider: string;
}

interface Listing {
  models: Model[];
  source: 'live' | 'bootstrap';
  /** Why a provider gave no list. */
  errors: Record<string, string>;
}

interface Catalog extends Omit<Listing, 'source'> {
  engines: Schemas['Engine'][];
}

export const DEMO: Model = { value: 'demo/script', label: 'Demo (a script, not a model)', provider: 'demo' };
export const LOGIN: Model = { value: 'login', label: 'Its own login', provider: 'account' };

const FRESH_MS = 30_000;
/** Capable and of a middling price, the best first. */
const FAVOURITES = [/claude-sonnet/, /(^|\/)gpt-5[\d.]*$/, /gpt-5-mini$/, /gemini-[\d.]+-(pro|flash)$/, /gpt-4\.1$/];

const catalog = signal<Catalog>({ models: [], errors: {}, engines: [] });
let readAt = 0;

/** Call this after a provider or its key has changed. */
export async function readModels(): Promise<Model[]> {
  readAt = Date.now();
  const [{ models, source, errors }, { items }] = await Promise.all([
    api.get<Listing>('/models'), api.get<Items<Schemas['Engine']>>('/api/v1/engines'),
  ]);
  // The built-in list names models that no key is there for.
  const usable = source === 'live' ? models.filter(({ value }) => value !== DEMO.value) : [];
  catalog.value = { models: [...usable, DEMO], errors, engines: items };
  return catalog.peek().models;
}

/** The next chooser reads them again. */
export function forgetModels(): void {
  readAt = 0;
}

export function useModels(engine = 'native'): Catalog {
  useEffect(() => {
    if (Date.now() - readAt > FRESH_MS) readModels().catch(forgetModels);
  }, []);
  const { models, errors, engines } = catalog.value;
  if (engine === 'native') return catalog.value;
  const allowed = engines.find(({ name }) => name === engine)?.models ?? [];
  return { models: [LOGIN, ...models.filter(({ provider }) => allowed.includes(`${provider}/*`))], errors, engines };
}

export function suggest(models: Model[]): string {
  const newestFirst = models.map(({ value }) => value).sort((a, b) => b.localeCompare(a, 'en', { numeric: true }));
  const favourite = FAVOURITES.map((pattern) => newestFirst.find((value) => pattern.test(value))).find(Boolean);
  return favourite ?? models[0]?.value ?? '';
}
