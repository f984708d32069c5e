import type { ITheme, Terminal } from '@xterm/xterm';
import { theme } from '../../app/theme';

const VARIABLES = {
  background: 'ground', foreground: 'text', cursor: 'accent', cursorAccent: 'ground', selectionBackground: 'edge',
  red: 'danger', green: 'success', yellow: 'warning', cyan: 'accent',
  brightRed: 'danger', brightGreen: 'success', brightYellow: 'warning', brightCyan: 'accent', brightBlack: 'muted',
};

/** xterm cannot read light-dark(), so an element resolves each colour. */
function resolve(): ITheme {
  const probe = document.body.appendChild(document.createElement('span'));
  const colours = Object.entries(VARIABLES).map(([key, name]): [string, string] => {
    probe.style.color = `var(--${name})`;
    return [key, getComputedStyle(probe).color];
  });
  probe.remove();
  return Object.fromEntries(colours);
}

/** Keeps the screen in the console's colours, until the result is called. */
export function followTheme(screen: Terminal): () => void {
  const system = matchMedia('(prefers-color-scheme: dark)');
  const paint = (): void => void (screen.options.theme = resolve());
  system.addEventListener('change', paint);
  paint();
  // Later, so that the root element has the new theme by then.
  const stop = theme.subscribe(() => queueMicrotask(paint));
  return () => {
    stop();
    system.removeEventListener('change', paint);
  };
}
