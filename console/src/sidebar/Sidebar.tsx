import { Archive, ListFilter, Search, SquarePen, X } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { drawerOpen } from '../app/drawer';
import { href } from '../app/router';
import { useSettled } from '../chat/useSettled';
import { agents } from '../server/live';
import { IconButton } from '../ui/Button';
import { ProjectTree } from './ProjectTree';
import { onShortcut, skipToContent } from './shortcuts';
import { SidebarFoot } from './SidebarFoot';
import { useDrawer } from './useDrawer';
import './sidebar.css';

const SEARCH_MAX = 200;

export function Sidebar(): JSX.Element {
  const element = useRef<HTMLElement>(null);
  const searchBox = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState('');
  const [chosenAgent, setChosenAgent] = useState('');
  const [archived, setArchived] = useState(false);
  const text = useSettled(typed.trim());
  const agentId = agents.value.some(({ id }) => id === chosenAgent) ? chosenAgent : '';

  useDrawer(element);
  useEffect(() => {
    addEventListener('keydown', onShortcut);
    return () => removeEventListener('keydown', onShortcut);
  }, []);

  return (
    <nav
      ref={element} class="sidebar" aria-label="Main"
      // A link to where the user is already is no move, and would leave the drawer open.
      onClick={({ target }) => target instanceof Element && target.closest('a') && (drawerOpen.value = false)}
    >
      {!drawerOpen.value && (
        <a class="skip-link button primary" href="#main" onClick={(event) => { event.preventDefault(); skipToContent(); }}>Skip to content</a>
      )}
      <div class="side-brand row">
        <img src="/icon.svg" alt="" width={22} height={22} />
        <strong class="grow">Muster</strong>
        <IconButton class="drawer-button" icon={X} label="Close the sidebar" onClick={() => (drawerOpen.value = false)} />
      </div>
      <div class="side-top">
        <a class="button" href={href('new')}><SquarePen size={15} aria-hidden />New chat</a>
        <div class="side-control" role="search">
          <Search size={15} aria-hidden />
          <input
            ref={searchBox} id="search" type="search" aria-label="Search conversations" placeholder="Search" autocomplete="off" maxLength={SEARCH_MAX}
            value={typed} onInput={({ currentTarget }) => setTyped(currentTarget.value)}
            onKeyDown={(event) => {
              if (event.key === 'Escape' && typed) event.stopPropagation();
              if (event.key !== 'ArrowDown' || event.isComposing) return;
              event.preventDefault();
              element.current?.querySelector<HTMLElement>('.side-tree a')?.focus();
            }}
          />
        </div>
        <div class="row">
          <div class="side-control grow" data-set={agentId !== ''}>
            <ListFilter size={15} aria-hidden />
            <select aria-label="Filter by agent" value={agentId} onChange={({ currentTarget }) => setChosenAgent(currentTarget.value)}>
              <option value="">All agents</option>
              {agents.value.map(({ id, name }) => <option key={id} value={id}>{name}</option>)}
            </select>
          </div>
          <IconButton small icon={Archive} label="Show the archive" aria-pressed={archived} onClick={() => setArchived(!archived)} />
        </div>
      </div>
      <ProjectTree filter={{ text, agentId, archived }} onArchive={() => { setArchived(true); searchBox.current?.focus(); }} />
      <SidebarFoot />
    </nav>
  );
}
