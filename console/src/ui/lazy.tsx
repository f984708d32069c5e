import { signal } from '@preact/signals';
import type { ComponentType, FunctionComponent } from 'preact';
import { useEffect } from 'preact/hooks';
import { Button } from './Button';
import { Empty } from './Empty';

/** A component whose code is fetched when it is first shown. */
export function lazy<Props extends object>(load: () => Promise<ComponentType<Props>>): FunctionComponent<Props> {
  const result = signal<ComponentType<Props> | 'failed' | undefined>();
  return (props) => {
    const Loaded = result.value;
    useEffect(() => {
      if (!Loaded) load().then((found) => (result.value = found), () => (result.value = 'failed'));
    }, [Loaded]);
    if (Loaded !== 'failed') return Loaded ? <Loaded {...props} /> : null;
    return (
      <Empty title="This part could not be loaded" action={<Button onClick={() => location.reload()}>Reload</Button>}>
        The server is out of reach, or has been upgraded.
      </Empty>
    );
  };
}
