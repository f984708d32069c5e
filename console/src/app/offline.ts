/** Has the service worker keep the files that were loaded before it started. */
export async function keepFiles(): Promise<void> {
  if (!('serviceWorker' in navigator)) return;
  const workers = navigator.serviceWorker;
  if (!workers.controller) {
    workers.addEventListener('controllerchange', () => {
      const paths = performance.getEntriesByType('resource').map(({ name }) => new URL(name).pathname);
      for (const path of ['/', '/icon.svg', ...paths.filter((each) => each.startsWith('/assets/'))]) {
        fetch(path).catch(() => undefined);
      }
    }, { once: true });
  }
  // Without one, as in some private windows, only an offline reload is lost.
  await workers.register('/worker.js').catch(() => undefined);
}
