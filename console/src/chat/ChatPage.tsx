import type { JSX } from 'preact';
import { Page } from '../ui/Page';

export function ChatPage(): JSX.Element {
  return <Page title="Chat">{null}</Page>;
}
