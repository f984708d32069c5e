import { Menu as MenuIcon } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';
import { drawerOpen } from '../app/drawer';
import { IconButton } from './Button';

/** Shown only at a phone's width. Every page's top bar starts with it. */
export function DrawerButton(): JSX.Element {
  return (
    <IconButton
      class="drawer-button" icon={MenuIcon} label="Open the sidebar" aria-expanded={drawerOpen.value}
      onClick={() => (drawerOpen.value = true)}
    />
  );
}

interface Props {
  title: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

/** tabs, if any, is an element of the class "tabs". */
export function Page({ title, actions, tabs, children }: Props & { tabs?: ComponentChildren }): JSX.Element {
  return (
    <>
      <header class="bar"><DrawerButton /><h1 class="grow clip">{title}</h1>{actions}</header>
      {tabs}
      <div class="page" tabIndex={0} role="region" aria-label={title}><div>{children}</div></div>
    </>
  );
}

export function Section({ title, about, actions, children }: Props & { about?: ComponentChildren }): JSX.Element {
  return (
    <section class="section">
      <div class="row wrap">
        <div class="grow"><h2>{title}</h2>{about && <p class="muted small">{about}</p>}</div>
        {actions}
      </div>
      {children}
    </section>
  );
}

/** Scrolls sideways where it does not fit. children are a thead and a tbody. */
export function Table({ label, children }: { label: string; children: ComponentChildren }): JSX.Element {
  return <div class="table" tabIndex={0} role="group" aria-label={label}><table>{children}</table></div>;
}
