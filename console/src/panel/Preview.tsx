import { AppWindow, ArrowRight, ExternalLink, RotateCw, Unplug } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { api, describe, path } from '../server/api';
import type { Conversation, Schemas } from '../server/types';
import { Button, IconButton } from '../ui/Button';
import { Empty } from '../ui/Empty';
import { Notice, Spinner } from '../ui/Notice';
import { canPreview, readAddress } from './address';
import { moveTo, placeOf } from './memory';
import { useTerminals } from './resources';

const AGAIN_MS = 1000;
/** Its origin is its own, so it may keep it. It gets no pop-ups, dialogs or downloads, and cannot move the console. */
const SANDBOX = 'allow-scripts allow-same-origin allow-forms';

type Reach = { is: 'asking' | 'silent' } | { is: 'failed'; why: string } | { is: 'ready'; origin: string };

/** Gets a name for the port, and waits for a server there. Each round starts again. */
function useReach(conversationId: string, terminalId: string, port: number | undefined, round: number): Reach {
  const key = [conversationId, terminalId, port, round].join();
  const [found, setFound] = useState<{ key: string; reach: Reach }>();
  useEffect(() => {
    if (!port) return;
    const life = new AbortController();
    const set = (reach: Reach): void => {
      if (!life.signal.aborted) setFound({ key, reach });
    };
    const find = async (): Promise<void> => {
      const { name } = await api.post<Schemas['Preview']>('/api/v1/previews', { port, ...(terminalId ? { terminalId } : { conversationId }) });
      while (!(await api.get<Schemas['Preview']>(path`/api/v1/previews/${name}`, life.signal)).listening) {
        set({ is: 'silent' });
        await new Promise((done) => setTimeout(done, AGAIN_MS));
      }
      set({ is: 'ready', origin: `http://${name}.localhost:${location.port || 80}` });
    };
    find().catch((error: unknown) => set({ is: 'failed', why: describe(error) }));
    return () => life.abort();
  }, [key]);
  return found?.key === key ? found.reach : { is: 'asking' };
}

function Browser({ conversation }: { conversation: Conversation }): JSX.Element {
  const { address: chosen = '', source = '' } = placeOf(conversation.id);
  const [typed, setTyped] = useState(chosen);
  const [misread, setMisread] = useState(false);
  const [round, setRound] = useState(0);
  const list = useTerminals(conversation);
  const terminals = list.data?.items ?? [];
  const terminal = terminals.find(({ id }) => id === source);
  const address = readAddress(chosen);
  const reach = useReach(conversation.id, terminal?.id ?? '', list.data ?? list.error ? address?.port : undefined, round);
  const url = address && reach.is === 'ready' ? reach.origin + address.path : undefined;

  const go = (event: Event): void => {
    event.preventDefault();
    const next = readAddress(typed);
    setMisread(!next);
    if (!next) return;
    const text = `localhost:${next.port}${next.path}`;
    setTyped(text);
    moveTo(conversation.id, { address: text });
    setRound(round + 1);
  };

  return (
    <>
      <form class="panel-tools preview-tools" onSubmit={go}>
        <select class="input" aria-label="Where the server runs" value={terminal?.id ?? ''} onChange={(event) => moveTo(conversation.id, { source: event.currentTarget.value })}>
          <option value="">Agent</option>
          {terminals.map(({ id, title }) => <option key={id} value={id}>{title}</option>)}
        </select>
        <input
          class="input grow" aria-label="Address" placeholder="localhost:5173" inputMode="url" autoCapitalize="off" spellcheck={false}
          aria-invalid={misread} value={typed} onInput={(event) => setTyped(event.currentTarget.value)}
        />
        <IconButton small type="submit" {...(address && typed === chosen ? { icon: RotateCw, label: 'Reload' } : { icon: ArrowRight, label: 'Go' })} />
        {url && (
          <a class="button quiet small icon" href={url} target="_blank" rel="noreferrer" aria-label="Open in a new tab" title="Open in a new tab">
            <ExternalLink size={14} aria-hidden />
          </a>
        )}
      </form>
      {misread && <Notice tone="danger">Give a port of the sandbox, such as 5173 or localhost:5173/about.</Notice>}
      {!address && (
        <Empty icon={AppWindow} title="Preview a web app">
          Ask the agent to start its development server in the background, or start one in a terminal. Then enter its port above.
          An app that needs cookies or storage may work only in a new tab.
        </Empty>
      )}
      {address && reach.is === 'asking' && <div class="empty"><Spinner label="Connecting" /></div>}
      {address && reach.is === 'silent' && (
        <Empty icon={Unplug} title={`Nothing listens on port ${address.port}`}>
          {terminal ? `Start the server in ${terminal.title}` : 'Ask the agent to start the server in the background'}, and the page will load here.
          {terminals.length > 0 && ' The agent and each terminal have their own ports, so check which is chosen above.'}
        </Empty>
      )}
      {reach.is === 'failed' && (
        <Empty icon={Unplug} title="The preview could not be opened" action={<Button onClick={() => setRound(round + 1)}>Try again</Button>}>{reach.why}</Empty>
      )}
      {url && <iframe key={url} class="preview-frame" title="Preview" src={url} sandbox={SANDBOX} referrerPolicy="no-referrer" />}
    </>
  );
}

export function Preview({ conversation }: { conversation: Conversation }): JSX.Element {
  if (canPreview(location)) return <Browser conversation={conversation} />;
  return (
    <Empty icon={AppWindow} title="Previews need localhost">
      A preview has a name that ends in .localhost, which cannot lead to {location.hostname}. Forward the management port,
      as with <code>ssh -L 9300:127.0.0.1:9300</code>, and sign in with the link from <code>muster console --port 9300</code>.
    </Empty>
  );
}
