import { FitAddon } from '@xterm/addon-fit';
import { Terminal } from '@xterm/xterm';
import '@xterm/xterm/css/xterm.css';
import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { Button } from '../../ui/Button';
import { Dialog, openDialog } from '../../ui/Dialog';
import type { TerminalProps } from '../TerminalView';
import { followTheme } from './colours';
import { Line, type Status } from './line';
import './screen.css';

const OSC_CLIPBOARD = 52;

/** A link's text need not be its address. xterm offers only http and https. */
function askToOpen(_: MouseEvent, address: string): void {
  const { href } = new URL(address);
  openDialog((close) => (
    <Dialog title="Open this link?" onClose={close}>
      <code>{href}</code>
      <div class="actions">
        <Button onClick={close}>Cancel</Button>
        <a class="button primary" href={href} target="_blank" rel="noreferrer" onClick={close}>Open</a>
      </div>
    </Dialog>
  ));
}

function openScreen(parent: HTMLElement, leave: () => void): Terminal {
  const screen = new Terminal({
    fontFamily: getComputedStyle(parent).getPropertyValue('--mono'), fontSize: 13, lineHeight: 1.2, scrollback: 5000,
    minimumContrastRatio: 4.5, logLevel: 'off', linkHandler: { activate: askToOpen },
  });
  screen.parser.registerOscHandler(OSC_CLIPBOARD, () => true);
  screen.attachCustomKeyEventHandler((event) => {
    if (!event.ctrlKey || event.altKey || (event.key !== ']' && event.code !== 'BracketRight')) return true;
    event.preventDefault();
    leave();
    return false;
  });
  screen.open(parent);
  // Tab stops at the frame around it, and so is never trapped.
  screen.textarea?.setAttribute('tabindex', '-1');
  return screen;
}

function wordsFor(status: Status): string {
  if (status.is !== 'ended') return status.is === 'lost' ? 'Reconnecting…' : '';
  return status.code === null ? 'It was ended.' : `It exited with status ${status.code}.`;
}

export function Screen({ id, resumed = false, focused = true, onExit }: TerminalProps): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const host = useRef<HTMLDivElement>(null);
  const current = useRef<Terminal | null>(null);
  const exited = useRef(onExit);
  const [words, setWords] = useState('');
  exited.current = onExit;

  useEffect(() => {
    if (!host.current) return;
    const screen = (current.current = openScreen(host.current, () => frame.current?.focus()));
    const fitter = new FitAddon();
    screen.loadAddon(fitter);
    fitter.fit();
    const sizes = new ResizeObserver(() => fitter.fit());
    sizes.observe(host.current);
    const stopPainting = followTheme(screen);
    const line = new Line(id, resumed, screen, (status) => {
      setWords(wordsFor(status));
      if (status.is === 'ended') exited.current?.(status.code);
    });
    return () => {
      line.close();
      stopPainting();
      sizes.disconnect();
      screen.dispose();
    };
  }, [id]);
  useEffect(() => {
    if (focused) current.current?.focus();
  }, [id, focused]);

  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.target !== frame.current || event.key !== 'Enter') return;
    event.preventDefault();
    current.current?.focus();
  };

  return (
    <div ref={frame} class="terminal-frame" role="group" aria-label="Terminal. Enter to type, Control ] to leave." tabIndex={0} onKeyDown={onKeyDown}>
      <div class="terminal-screen"><div ref={host} /></div>
      <div class="terminal-foot row muted small">
        <span class="grow" role="status">{words}</span>
        <span class="to-enter"><kbd>Enter</kbd> to type</span>
        <span class="to-leave"><kbd>Ctrl</kbd> <kbd>]</kbd> to leave</span>
      </div>
    </div>
  );
}
