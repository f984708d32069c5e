// Requests to mgmtd. The session is a bearer token, since a cookie would go to every port of localhost.
import { forgetAll, stored } from './storage';

export const token = stored<string | null>('token', null, true);

/** Status 0 means that no answer came. */
export class ApiError extends Error {
  constructor(readonly status: number, message: string) {
    super(message);
  }
}

/** The server's own words, as a sentence. */
export function describe(error: unknown): string {
  const text = error instanceof Error ? error.message : String(error);
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.!?]$/.test(text) ? '' : '.');
}

type Query = Record<string, string | number | boolean | null | undefined>;

/** As a tag, escapes each value: path`/agents/${id}`. */
export function path(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** "?a=1", without what is null, undefined or empty. */
export function query(values: Query): string {
  const text = Object.entries(values)
    .filter(([, value]) => value != null && value !== '')
    .map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`).join('&');
  return text && `?${text}`;
}

/** Reloads too, so that nothing of the session stays in memory. */
export async function dropSession(): Promise<void> {
  await forgetAll();
  location.replace('/');
}

/** A Blob or bytes go as they are, and any other body as JSON. */
export async function send(method: string, url: string, body?: unknown, signal?: AbortSignal): Promise<Response> {
  const bearer = token.peek();
  const raw = body === undefined || body instanceof Blob || body instanceof Uint8Array;
  const response = await fetch(url, {
    method,
    signal,
    cache: 'no-store',
    headers: { ...(bearer && { Authorization: `Bearer ${bearer}` }), ...(!raw && { 'Content-Type': 'application/json' }) },
    body: raw ? (body as BodyInit | undefined) : JSON.stringify(body),
  }).catch((error: unknown) => {
    throw signal?.aborted ? error : new ApiError(0, 'the server cannot be reached');
  });
  if (response.ok) return response;
  if (response.status === 401 && response.headers.has('WWW-Authenticate') && bearer === token.peek()) await dropSession();
  const problem = (await response.json().catch(() => ({}))) as { error?: string };
  throw new ApiError(response.status, problem.error ?? `the server answered ${response.status}`);
}

async function call<T>(method: string, url: string, body?: unknown, signal?: AbortSignal): Promise<T> {
  return (await send(method, url, body, signal)).json() as Promise<T>;
}

export const api = {
  get: <T>(url: string, signal?: AbortSignal): Promise<T> => call('GET', url, undefined, signal),
  post: <T = unknown>(url: string, body?: unknown): Promise<T> => call('POST', url, body),
  put: <T = unknown>(url: string, body: unknown): Promise<T> => call('PUT', url, body),
  patch: <T = unknown>(url: string, body: unknown): Promise<T> => call('PATCH', url, body),
  delete: <T = unknown>(url: string): Promise<T> => call('DELETE', url),
};
