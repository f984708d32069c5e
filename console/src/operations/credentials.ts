// The store of secrets. It gives their names, and never a value.
import { api, path } from '../server/api';

export const CREDENTIALS = '/credentials';

export function storeCredential(key: string, value: string | undefined): Promise<unknown> {
  if (!value?.trim()) return Promise.reject(new Error('the value is empty'));
  return api.post(CREDENTIALS, { key, value: value.trim() });
}

export function removeCredentials(keys: string[]): Promise<unknown> {
  return Promise.all(keys.map((key) => api.delete(path`/credentials/${key}`)));
}
