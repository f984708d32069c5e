export interface Address {
  port: number;
  /** It starts with a slash. */
  path: string;
}

/** From "5173", "localhost:5173/cart", or what a development server prints. */
export function readAddress(text: string): Address | undefined {
  const [, port, rest = ''] = /^(?:http:\/\/)?(?:(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\])?:)?(\d{1,5})([/?#].*)?$/i.exec(text.trim()) ?? [];
  if (!port || Number(port) < 1 || Number(port) > 65_535) return undefined;
  return { port: Number(port), path: rest.startsWith('/') ? rest : `/${rest}` };
}

/** NAME.localhost leads to the browser's own machine, so the console must be there too. */
export function canPreview({ protocol, hostname }: Location): boolean {
  return protocol === 'http:' && ['localhost', '127.0.0.1', '[::1]'].includes(hostname);
}
