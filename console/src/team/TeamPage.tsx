import type { JSX } from 'preact';
import { Page } from '../ui/Page';

export function TeamPage(): JSX.Element {
  return <Page title="Team">{null}</Page>;
}
