import { CloudOff } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect, useErrorBoundary } from 'preact/hooks';
import { ChatPage } from '../chat/ChatPage';
import { describe } from '../server/api';
import { agents, cards, connection, loaded, reconnect, start } from '../server/live';
import { Sidebar } from '../sidebar/Sidebar';
import { Button } from '../ui/Button';
import { Dialogs } from '../ui/Dialog';
import { Empty } from '../ui/Empty';
import { lazy } from '../ui/lazy';
import { Toasts } from '../ui/toast';
import { drawerOpen } from './drawer';
import { route } from './router';

const StartPage = lazy(async () => (await import('../start/StartPage')).StartPage);
const TeamPage = lazy(async () => (await import('../team/TeamPage')).TeamPage);
const ServerPage = lazy(async () => (await import('../operations/ServerPage')).ServerPage);

function CurrentPage(): JSX.Element | null {
  const [place] = route.value;
  const [error, retry] = useErrorBoundary() as [unknown, () => void];
  useEffect(retry, [route.value]);

  if (error) {
    return (
      <Empty title="This page could not be shown" action={<Button onClick={() => location.reload()}>Reload</Button>}>
        {describe(error)}
      </Empty>
    );
  }
  if (!loaded.value) return null;
  if (place === 'team') return <TeamPage />;
  if (place === 'server') return <ServerPage />;
  if (place === 'start' || (place !== 'chat' && agents.value.length === 0)) return <StartPage />;
  return <ChatPage />;
}

function OfflineBar(): JSX.Element {
  return (
    <div role="status">
      {connection.value === 'offline' && (
        <div class="offline">
          <CloudOff size={16} aria-hidden />
          <span>Offline. This is what was last seen; the agents may still be working.</span>
          <Button small onClick={reconnect}>Try now</Button>
        </div>
      )}
    </div>
  );
}

export function Shell(): JSX.Element {
  const waiting = Object.keys(cards.value).length;
  useEffect(start, []);
  useEffect(() => {
    document.title = waiting > 0 ? `(${waiting}) Muster` : 'Muster';
  }, [waiting]);

  return (
    <div
      class="shell"
      data-drawer={drawerOpen.value}
      onKeyDown={({ key }) => key === 'Escape' && !document.querySelector('dialog[open], .menu') && (drawerOpen.value = false)}
    >
      <Sidebar />
      <div class="scrim" onClick={() => (drawerOpen.value = false)} />
      <main id="main" tabIndex={-1}>
        <OfflineBar />
        <CurrentPage />
      </main>
      <Dialogs />
      <Toasts />
    </div>
  );
}
