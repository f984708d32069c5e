import { signal } from '@preact/signals';
import { route } from './router';

/** At a phone's width the sidebar is a drawer, which closes on every move. */
export const drawerOpen = signal(false);

route.subscribe(() => (drawerOpen.value = false));
