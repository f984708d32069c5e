// The conversations that are open.
import { go, redirect, route } from '../app/router';
import { stored } from '../server/storage';

const TABS_MAX = 20;

export const tabs = stored<string[]>('tabs', [], true);
export const lastTab = stored<string | null>('lastTab', null);

export function currentTab(): string | undefined {
  const [place, id] = route.value;
  return place === 'chat' ? id : undefined;
}

export function openTab(id: string): void {
  if (!tabs.value.includes(id)) tabs.value = [...tabs.value, id].slice(-TABS_MAX);
  lastTab.value = id;
}

export function closeTab(id: string): void {
  const index = tabs.value.indexOf(id);
  tabs.value = tabs.value.filter((each) => each !== id);
  if (currentTab() !== id) return;
  const neighbour = tabs.value[index] ?? tabs.value.at(-1);
  if (neighbour) redirect('chat', neighbour);
  else redirect('new');
}

export function stepTab(step: 1 | -1): void {
  const index = tabs.value.indexOf(currentTab() ?? '');
  const next = tabs.value.at(index < 0 ? Math.min(step, 0) : (index + step) % tabs.value.length);
  if (next) go('chat', next);
}
