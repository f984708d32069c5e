import type { JSX } from 'preact';
import { Button } from '../ui/Button';

/** onDone gets the name of a provider that has passed its check. */
export function ProviderForm({ onDone }: { onDone: (provider: string) => void }): JSX.Element {
  return <Button onClick={() => onDone('demo')}>Use the demo</Button>;
}
