import type { JSX } from 'preact';
import { Page } from '../ui/Page';

export function ServerPage(): JSX.Element {
  return <Page title="Server">{null}</Page>;
}
