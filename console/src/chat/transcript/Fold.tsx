import { ChevronRight, type LucideIcon } from 'lucide-preact';
import { createContext, type ComponentChildren, type JSX } from 'preact';
import { useContext, useState } from 'preact/hooks';

/** The reader's choices by name. They outlive a row that is scrolled out of the page. */
export const Unfolded = createContext(new Map<string, boolean>());

export function useFold(name: string, initially = false): [boolean, () => void] {
  const choices = useContext(Unfolded);
  const [chosen, choose] = useState(choices.get(name));
  const open = chosen ?? initially;
  return [open, () => {
    choices.set(name, !open);
    choose(!open);
  }];
}

interface Props {
  name: string;
  icon: LucideIcon;
  label: string;
  subject?: string;
  /** The subject is a command or a path. */
  literal?: boolean;
  status?: ComponentChildren;
  initially?: boolean;
  children: ComponentChildren;
}

/** A line that opens. */
export function Fold({ name, icon: Icon, label, subject, literal, status, initially, children }: Props): JSX.Element {
  const [open, toggle] = useFold(name, initially);
  return (
    <div class="fold">
      <button type="button" aria-expanded={open} onClick={toggle}>
        <Icon size={15} aria-hidden />
        <bdi class="fold-label clip">{label}</bdi>
        {subject && <bdi class={literal ? 'clip literal' : 'clip'}>{subject.trim().slice(0, 300)}</bdi>}
        {status}
        <ChevronRight class="fold-mark" size={14} aria-hidden />
      </button>
      {open && <div class="fold-body">{children}</div>}
    </div>
  );
}
