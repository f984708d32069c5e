import type { LucideIcon } from 'lucide-preact';
import type { ButtonHTMLAttributes, JSX } from 'preact';

interface Props extends Omit<ButtonHTMLAttributes, 'icon' | 'class'> {
  kind?: 'primary' | 'danger' | 'quiet';
  small?: boolean;
  icon?: LucideIcon;
  class?: string;
}

export function Button({ kind, small, icon: Icon, class: more, children, ...rest }: Props): JSX.Element {
  return (
    <button type="button" class={['button', kind, small && 'small', more].filter(Boolean).join(' ')} {...rest}>
      {Icon && <Icon size={small ? 14 : 16} aria-hidden />}
      {children}
    </button>
  );
}

export function IconButton({ label, class: more = '', ...rest }: Props & { icon: LucideIcon; label: string }): JSX.Element {
  return <Button kind="quiet" class={`icon ${more}`} aria-label={label} title={label} {...rest} />;
}
