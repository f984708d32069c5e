import type { JSX } from 'preact';

export function Sidebar(): JSX.Element {
  return <nav class="sidebar" aria-label="Main" />;
}
