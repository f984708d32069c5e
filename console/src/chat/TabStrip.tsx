import { Plus, X } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { go, href } from '../app/router';
import { IconButton } from '../ui/Button';
import { titleOf, useConversation } from './conversation';
import { StatusMark } from './status';
import { closeTab, currentTab, tabs } from './tabs';

function Tab({ id }: { id: string }): JSX.Element {
  const element = useRef<HTMLLIElement>(null);
  const { conversation, absence } = useConversation(id);
  const current = currentTab() === id;
  const title = conversation ? titleOf(conversation) : { deleted: 'Deleted', unknown: 'Not found', loading: 'Conversation' }[absence ?? 'loading'];

  useEffect(() => {
    // Not scrollIntoView(), which also moves the place from which Tab goes on.
    const tab = element.current;
    const list = tab?.parentElement;
    if (current && tab && list) list.scrollLeft = tab.offsetLeft - (list.clientWidth - tab.offsetWidth) / 2;
  }, [current]);
  useEffect(() => {
    if (absence && !current) closeTab(id);
  }, [absence, current]);

  const close = (): void => {
    const neighbour = element.current?.nextElementSibling ?? element.current?.previousElementSibling;
    neighbour?.querySelector('a')?.focus();
    closeTab(id);
  };

  return (
    <li
      ref={element} data-current={current}
      onAuxClick={(event) => {
        if (event.button !== 1) return;
        event.preventDefault();
        close();
      }}
    >
      <a href={href('chat', id)} title={title} aria-current={current ? 'page' : undefined}>
        <StatusMark ids={[id]} />
        <span class="clip">{title}</span>
      </a>
      <IconButton small icon={X} label={`Close ${title}`} onClick={close} />
    </li>
  );
}

export function TabStrip(): JSX.Element | null {
  if (tabs.value.length === 0) return null;
  return (
    <nav class="tab-strip" aria-label="Open conversations">
      <ul>{tabs.value.map((id) => <Tab key={id} id={id} />)}</ul>
      <IconButton small icon={Plus} label="New tab" onClick={() => go('new')} />
    </nav>
  );
}
