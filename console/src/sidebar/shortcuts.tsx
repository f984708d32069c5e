// Keyboard shortcuts, which work while typing. The letters avoid those that Chrome and ChromeOS take.
import { drawerOpen } from '../app/drawer';
import { go } from '../app/router';
import { stopTurn } from '../chat/conversation';
import { togglePanel } from '../chat/panels';
import { closeTab, currentTab, stepTab } from '../chat/tabs';
import { Dialog, openDialog } from '../ui/Dialog';
import { narrow } from './useDrawer';

/** On a Mac, Alt types letters. */
const MODIFIER = navigator.userAgent.includes('Mac') ? 'Control' : 'Alt';

export function skipToContent(): void {
  const message = document.getElementById('message');
  message?.focus();
  if (document.activeElement !== message) document.getElementById('main')?.focus();
}

function search(): void {
  const focus = (): void => document.getElementById('search')?.focus();
  drawerOpen.value = narrow.matches;
  if (narrow.matches) requestAnimationFrame(focus);
  else focus();
}

function inTab(run: (id: string) => void): () => void {
  return () => {
    const id = currentTab();
    if (id) run(id);
  };
}

const SHORTCUTS = [
  { key: 'O', about: 'New chat', run: () => go('new') },
  { key: 'F', about: 'Search conversations', run: search },
  { key: 'G', about: 'Go to the message box', run: skipToContent },
  { key: 'J', about: 'Next tab', run: () => stepTab(1) },
  { key: 'K', about: 'Previous tab', run: () => stepTab(-1) },
  { key: 'Q', about: 'Close the tab', run: inTab(closeTab) },
  { key: 'H', about: 'Stop the turn', run: inTab(stopTurn) },
  { key: 'E', about: 'Show or hide the side panel', run: inTab(() => togglePanel('side')) },
];

export function showShortcuts(): void {
  const rows = [
    { keys: ['Enter'], about: 'Send, or steer the running turn' },
    { keys: ['Alt', 'Enter'], about: 'Queue for the next turn' },
    { keys: ['Shift', 'Enter'], about: 'New line' },
    ...SHORTCUTS.map(({ key, about }) => ({ keys: [MODIFIER, 'Shift', key], about })),
  ];
  openDialog((close) => (
    <Dialog title="Keyboard shortcuts" onClose={close}>
      <dl class="shortcuts">
        {rows.map(({ keys, about }) => (
          <div key={about} class="row"><dt class="grow">{about}</dt><dd>{keys.map((key) => <kbd key={key}>{key}</kbd>)}</dd></div>
        ))}
      </dl>
    </Dialog>
  ));
}

export function onShortcut(event: KeyboardEvent): void {
  const { altKey, shiftKey, ctrlKey, metaKey, key, code, target } = event;
  if (!event.getModifierState(MODIFIER) || !shiftKey || (altKey && ctrlKey) || metaKey || event.isComposing || event.defaultPrevented) return;
  if (document.querySelector('dialog[open]') || (target instanceof Element && target.closest('.xterm'))) return;
  // A layout without Latin letters goes by the key's place.
  const latin = /^[a-z]$/i.test(key);
  const shortcut = SHORTCUTS.find((each) => (latin ? each.key === key.toUpperCase() : `Key${each.key}` === code));
  if (!shortcut) return;
  event.preventDefault();
  shortcut.run();
}
