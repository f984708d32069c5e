// Storing a provider and its key, and finding out whether they work.
import { api, path } from '../server/api';
import type { Schemas } from '../server/types';
import { readModels } from '../team/models';

export type Provider = Schemas['Provider'];

export interface Connection {
  name: string;
  /** Only for a provider that the server does not have yet. */
  address?: Pick<Provider, 'api' | 'baseUrl'>;
  key: string;
  hadKey: boolean;
}

/** The settings were taken, and the provider did not answer as it should. */
export class CheckFailure extends Error {}

function explain({ status, finding }: Schemas['Check'], { name, key, hadKey }: Connection): string {
  if (status === undefined) return `${name} could not be reached: ${finding ?? 'it gave no answer'}`;
  if (status === 404) return `${name} has no list of models at this address. Check the address and the API`;
  if (![400, 401, 403].includes(status)) return `${name} answered with status ${status}. Try again in a moment`;
  return key || hadKey ? `${name} refused this key. Check that all of it was copied` : `${name} wants a key`;
}

/** A failure takes back what was added. A key that was replaced cannot be restored. */
export async function connect(connection: Connection, checked: boolean): Promise<void> {
  const { name, address, key, hadKey } = connection;
  const credential = `${name}-api-key:default`;
  const undo: string[] = [];
  try {
    if (address) {
      await api.post('/api/v1/providers', { name, ...address, keyless: !key });
      undo.push(path`/api/v1/providers/${name}`);
    }
    if (key) {
      await api.post('/credentials', { key: credential, value: key });
      if (!hadKey) undo.push(path`/credentials/${credential}`);
    }
    if (checked) {
      const check = await api.get<Schemas['Check']>(path`/api/v1/checks/providers/${name}`);
      if (!check.ok) throw new CheckFailure(`the check failed: ${explain(check, connection)}`);
    }
  } catch (error) {
    await Promise.allSettled(undo.map((url) => api.delete(url)));
    throw error;
  }
  await readModels();
}
