import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { redirect, route } from '../app/router';
import { ConversationView } from './ConversationView';
import { NewChat } from './NewChat';
import { lastTab, tabs } from './tabs';
import { TabStrip } from './TabStrip';
import './chat.css';

export function ChatPage(): JSX.Element {
  const [place, id, agentId] = route.value;
  // With no place in the address, go on where the user left off.
  const resumed = place ? undefined : tabs.value.find((each) => each === lastTab.value);
  const shown = place === 'chat' ? id : resumed;
  useEffect(() => {
    if (resumed && !location.hash.slice(2)) redirect('chat', resumed);
  }, [resumed]);

  return (
    <>
      <TabStrip />
      {shown ? <ConversationView key={shown} id={shown} /> : <NewChat key={route.value.join('/')} projectId={id} agentId={agentId} />}
    </>
  );
}
