import { useEffect, useState } from 'preact/hooks';
import { api, describe } from '../server/api';
import { changes } from '../server/live';

export interface Pages<Page> {
  pages: Page[];
  busy: boolean;
  error?: string;
  /** Set while there is another page, or a failed one to try again. */
  more?: () => void;
}

/** A list that is read a page at a time. `after` gives the query for the page after this one, if there is one. */
export function usePages<Page>(url: string | null, after: (page: Page) => string | undefined, onPage?: (page: Page) => void): Pages<Page> {
  const [wanted, setWanted] = useState({ url, count: 1 });
  const [read, setRead] = useState<{ url?: string; epoch?: number; wanted?: object; pages: Page[]; error?: string }>({ pages: [] });
  const epoch = changes.value['*'];
  const count = wanted.url === url ? wanted.count : 1;
  const current = read.url === url;

  useEffect(() => {
    if (url === null) {
      setRead({ pages: [] });
      return;
    }
    const request = new AbortController();
    // After a reconnection, all that was shown is read again.
    const pages = current && read.epoch === epoch ? [...read.pages] : [];
    const fill = async (): Promise<void> => {
      while (pages.length < count) {
        const last = pages.at(-1);
        const cursor = last ? after(last) : '';
        if (cursor === undefined) return;
        const page = await api.get<Page>(cursor ? `${url}&${cursor}` : url, request.signal);
        pages.push(page);
        onPage?.(page);
      }
    };
    void fill().then(() => undefined, describe).then((error) => {
      if (!request.signal.aborted) setRead({ url, epoch, wanted, pages, error });
    });
    return () => request.abort();
  }, [url, wanted, epoch]);

  if (!current) return { pages: [], busy: url !== null };
  const last = read.pages.at(-1);
  const more = last && after(last) === undefined ? undefined : () => setWanted({ url, count: read.pages.length + 1 });
  return { pages: read.pages, busy: read.wanted !== wanted, error: read.error, more };
}
