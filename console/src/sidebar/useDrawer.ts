import type { RefObject } from 'preact';
import { useEffect, useLayoutEffect } from 'preact/hooks';
import { drawerOpen } from '../app/drawer';

/** As in app.css. */
export const narrow = matchMedia('(max-width: 800px)');

/** While the drawer is open the focus is in it, and the page behind is inert. Then the focus goes back. */
export function useDrawer(sidebar: RefObject<HTMLElement | null>): void {
  useEffect(() => {
    const close = (): void => void (drawerOpen.value = false);
    narrow.addEventListener('change', close);
    return () => narrow.removeEventListener('change', close);
  }, []);

  useLayoutEffect(() => {
    const main = document.getElementById('main');
    const opener = document.activeElement;
    if (!drawerOpen.value || !main) return;
    main.inert = true;
    sidebar.current?.querySelector<HTMLElement>('.drawer-button')?.focus();
    return () => {
      main.inert = false;
      (opener instanceof HTMLElement && opener.isConnected ? opener : main).focus();
    };
  }, [drawerOpen.value]);
}
