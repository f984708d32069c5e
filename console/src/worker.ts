// Keeps the console's own files, so that it opens without its server. It never sees the API.

interface FetchEvent extends Event {
  request: Request;
  respondWith(response: Promise<Response>): void;
}

const KEPT_MAX = 200;

async function fetchAndKeep(request: Request, key: string): Promise<Response> {
  const response = await fetch(request);
  if (response.ok) {
    const cache = await caches.open('console');
    await cache.put(key, response.clone());
    await Promise.all((await cache.keys()).slice(0, -KEPT_MAX).map((old) => cache.delete(old)));
  }
  return response;
}

async function kept(key: string): Promise<Response | undefined> {
  return caches.match(key, { ignoreVary: true });
}

self.addEventListener('fetch', (event) => {
  const fetching = event as FetchEvent;
  const { request } = fetching;
  const { origin, pathname } = new URL(request.url);
  if (origin !== location.origin) return;
  if (pathname.startsWith('/assets/')) {
    fetching.respondWith(kept(pathname).then((found) => found ?? fetchAndKeep(request, pathname)));
  } else if (pathname === '/' || pathname === '/icon.svg') {
    fetching.respondWith(fetchAndKeep(request, pathname).catch(async () => (await kept(pathname)) ?? Response.error()));
  }
});

self.addEventListener('activate', () => {
  void (self as unknown as { clients: { claim(): Promise<void> } }).clients.claim();
});
