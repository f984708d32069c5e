import type { JSX } from 'preact';
import type { Conversation } from '../server/types';
import { Button } from '../ui/Button';

/** Place it last in a flex row, beside the chat. It sets its own width. */
export function SidePanel({ conversation, onClose }: { conversation: Conversation; onClose: () => void }): JSX.Element {
  return <aside aria-label="Side panel" data-id={conversation.id}><Button onClick={onClose}>Close</Button></aside>;
}
