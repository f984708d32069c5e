import type { JSX } from 'preact';
import { Page } from '../ui/Page';

export function StartPage(): JSX.Element {
  return <Page title="Welcome">{null}</Page>;
}
