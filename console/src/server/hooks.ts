// Reading from the server, and acting on it, from a component.
import { useEffect, useState } from 'preact/hooks';
import { api, describe } from './api';
import { changes } from './live';

export interface Resource<T> {
  /** undefined until it has first come. It stays through a later failure. */
  data: T | undefined;
  error: string | undefined;
  reload: () => void;
}

interface Options<T> {
  /** Kinds of the live stream's "structure" lines. */
  on?: string[];
  everyMs?: number;
  /** In place of one GET, as for what comes in pages. */
  read?: (url: string, signal: AbortSignal) => Promise<T>;
}

/** Reads url, unless it is null, and again after every reconnection. */
export function useResource<T>(url: string | null, { on = [], everyMs, read = api.get }: Options<T> = {}): Resource<T> {
  const [result, setResult] = useState<{ url?: string; data?: T; error?: string }>({});
  const [round, setRound] = useState(0);
  const reload = (): void => setRound((last) => last + 1);
  const version = ['*', ...on].reduce((sum, kind) => sum + (changes.value[kind] ?? 0), 0);

  useEffect(() => {
    if (url === null) return;
    const request = new AbortController();
    let next: number | undefined;
    const again = (): void => {
      if (everyMs && !request.signal.aborted) next = setTimeout(() => (document.hidden ? again() : reload()), everyMs);
    };
    void read(url, request.signal).then(
      (data) => setResult({ url, data }),
      (error: unknown) => {
        if (!request.signal.aborted) setResult((last) => ({ ...(last.url === url && last), url, error: describe(error) }));
      },
    ).then(again);
    return () => {
      request.abort();
      clearTimeout(next);
    };
  }, [url, round, version, everyMs]);

  const { data, error } = result.url === url ? result : {} as typeof result;
  return { data, error, reload };
}

export interface Action {
  busy: boolean;
  error: string | undefined;
  /** Gives whether it went well. */
  run: (work: () => Promise<unknown>) => Promise<boolean>;
}

export function useAction(): Action {
  const [state, setState] = useState<{ busy: boolean; error?: string }>({ busy: false });
  const run = async (work: () => Promise<unknown>): Promise<boolean> => {
    setState({ busy: true });
    try {
      await work();
      setState({ busy: false });
      return true;
    } catch (error) {
      setState({ busy: false, error: describe(error) });
      return false;
    }
  };
  return { busy: state.busy, error: state.error, run };
}
