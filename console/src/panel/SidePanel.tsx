import { X } from 'lucide-preact';
import type { JSX } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { stored } from '../server/storage';
import type { Conversation } from '../server/types';
import { IconButton } from '../ui/Button';
import { Changes } from './Changes';
import { Files } from './Files';
import { moveTo } from './memory';
import './panel.css';
import { Preview } from './Preview';
import { Resizer } from './Resizer';
import { Terminals } from './Terminals';

const TABS = ['Files', 'Changes', 'Terminals', 'Preview'] as const;
const tab = stored<(typeof TABS)[number]>('panel.tab', 'Files');
const width = stored('panel.width', 520);

function onTabKey(event: KeyboardEvent & { currentTarget: HTMLElement }): void {
  const here = TABS.indexOf(tab.value);
  const next = { ArrowRight: here + 1, ArrowLeft: here + TABS.length - 1, Home: 0, End: TABS.length - 1 }[event.key];
  if (next === undefined) return;
  event.preventDefault();
  const button = event.currentTarget.querySelectorAll('button')[next % TABS.length];
  button?.focus();
  button?.click();
}

/** Place it last in a flex row, beside the chat. It sets its own width. */
export function SidePanel({ conversation, onClose }: { conversation: Conversation; onClose: () => void }): JSX.Element {
  const id = useId();
  const element = useRef<HTMLElement>(null);
  // A page that has been previewed stays loaded behind the other tabs.
  const previewed = useRef('');
  if (tab.value === 'Preview') previewed.current = conversation.id;

  useLayoutEffect(() => {
    const opener = document.activeElement;
    const panel = element.current;
    if (!panel || getComputedStyle(panel).position !== 'fixed') return;
    // It covers the screen, and so must take the focus.
    panel.querySelector<HTMLElement>('[aria-selected="true"]')?.focus();
    return () => {
      if (opener instanceof HTMLElement) opener.focus();
    };
  }, []);

  const showFile = (file: string): void => {
    moveTo(conversation.id, { file });
    tab.value = 'Files';
  };

  return (
    <aside ref={element} class="side-panel" aria-label="Side panel" style={{ '--wanted': `${width.value}px` }}>
      <Resizer width={width} />
      <div class="panel-top">
        <div class="tabs" role="tablist" aria-label="Side panel" onKeyDown={onTabKey}>
          {TABS.map((name) => (
            <button
              key={name} type="button" role="tab" aria-selected={tab.value === name} aria-controls={id}
              tabIndex={tab.value === name ? 0 : -1} onClick={() => (tab.value = name)}
            >
              {name}
            </button>
          ))}
        </div>
        <IconButton small icon={X} label="Close the side panel" onClick={onClose} />
      </div>
      <div key={conversation.id} id={id} class="panel-view" role="tabpanel" aria-label={tab.value}>
        {tab.value === 'Files' && <Files conversation={conversation} />}
        {tab.value === 'Changes' && <Changes conversation={conversation} onShowFile={showFile} />}
        {tab.value === 'Terminals' && <Terminals conversation={conversation} />}
        {previewed.current === conversation.id && (
          <div class="panel-view" hidden={tab.value !== 'Preview'}><Preview conversation={conversation} /></div>
        )}
      </div>
    </aside>
  );
}
