import { Ellipsis, type LucideIcon } from 'lucide-preact';
import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Button, IconButton } from './Button';

export interface MenuItem {
  label: string;
  icon?: LucideIcon;
  danger?: boolean;
  run: () => void;
}

const MARGIN = 6;

function Popup({ label, items, anchor, onClose }: {
  label: string; items: MenuItem[]; anchor: HTMLElement; onClose: () => void;
}): JSX.Element {
  const element = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const menu = element.current;
    if (!menu) return;
    const { right, top, bottom } = anchor.getBoundingClientRect();
    menu.showPopover();
    menu.style.left = `${Math.max(MARGIN, right - menu.offsetWidth)}px`;
    menu.style.top = `${bottom + menu.offsetHeight < innerHeight ? bottom : Math.max(MARGIN, top - menu.offsetHeight)}px`;
    menu.querySelector('button')?.focus();
  }, [anchor]);

  const onKeyDown = (event: KeyboardEvent): void => {
    const buttons = [...element.current?.querySelectorAll('button') ?? []];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === 'Tab') element.current?.hidePopover();
    if (!step) return;
    event.preventDefault();
    buttons.at((buttons.findIndex((each) => each === event.target) + step) % buttons.length)?.focus();
  };

  return (
    <div
      ref={element} class="menu" popover="auto" role="menu" aria-label={label}
      onKeyDown={onKeyDown} onToggle={({ newState }) => newState === 'closed' && onClose()}
    >
      {items.map(({ label: text, icon: Icon, danger, run }) => (
        <button
          key={text} type="button" role="menuitem" class={danger ? 'danger' : undefined}
          onClick={() => {
            element.current?.hidePopover();
            run();
          }}
        >
          {Icon && <Icon size={15} aria-hidden />}
          {text}
        </button>
      ))}
    </div>
  );
}

/** An item that is false is left out. With `worded`, the button shows its label. */
export function Menu({ label, icon = Ellipsis, worded, items }: {
  label: string; icon?: LucideIcon; worded?: boolean; items: (MenuItem | false)[];
}): JSX.Element {
  const [anchor, setAnchor] = useState<HTMLElement | null>(null);
  const opener = {
    small: true, icon, 'aria-haspopup': 'menu', 'aria-expanded': anchor !== null,
    onClick: ({ currentTarget }: { currentTarget: HTMLElement }) => setAnchor(currentTarget),
  } as const;
  return (
    <>
      {worded ? <Button {...opener}>{label}</Button> : <IconButton {...opener} label={label} />}
      {anchor && (
        <Popup label={label} items={items.filter((item) => item !== false)} anchor={anchor} onClose={() => setAnchor(null)} />
      )}
    </>
  );
}
