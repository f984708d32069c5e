import { CloudOff, MessageSquare, MessageSquareOff } from 'lucide-preact';
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { connection } from '../../server/live';
import { Button } from '../../ui/Button';
import { Empty } from '../../ui/Empty';
import { Spinner } from '../../ui/Notice';
import { useSubagents } from '../subagents/list';
import { useFeed, type Feed } from './feed';
import { Unfolded } from './Fold';
import { RowView } from './RowView';
import { Scroller } from './Scroller';
import { Working } from './Working';
import './transcript.css';

function Nothing({ feed }: { feed: Feed }): JSX.Element {
  const state = feed.state.value;
  if (state === 'gone') return <Empty icon={MessageSquareOff} title="This conversation is gone">It has been deleted.</Empty>;
  if (state !== 'live' && connection.value === 'offline') {
    return <Empty icon={CloudOff} title="Not kept for reading offline">It will appear when the server is back.</Empty>;
  }
  if (feed.problem.value) {
    return (
      <Empty title="The messages could not be read" action={<Button onClick={() => feed.catchUp()}>Try again</Button>}>
        {feed.problem.value}
      </Empty>
    );
  }
  if (state !== 'live' || feed.log.value.turns.length > 0) return <div class="empty"><Spinner label="Loading" /></div>;
  return <Empty icon={MessageSquare} title="No messages yet">What is said here will appear in every window.</Empty>;
}

function Earlier({ feed }: { feed: Feed }): JSX.Element | null {
  if (feed.log.value.older === null) return null;
  if (connection.value === 'offline') return <>Earlier messages need the server.</>;
  if (!feed.problem.value) return <Spinner label="Loading earlier messages" />;
  return <Button small onClick={() => feed.catchUp()} title={feed.problem.value}>Load earlier messages</Button>;
}

interface ViewProps<Item> {
  feed: Feed;
  label: string;
  rows: Item[];
  show: (row: Item) => JSX.Element;
}

/** Rows that were made from a feed, with its earlier pages and its state. */
export function FeedView<Item extends { key: string }>({ feed, label, rows, show }: ViewProps<Item>): JSX.Element {
  const unfolded = useMemo(() => new Map<string, boolean>(), []);
  if (rows.length === 0) return <div class="transcript"><Nothing feed={feed} /></div>;
  return (
    <Unfolded.Provider value={unfolded}>
      <Scroller
        label={label}
        rows={rows}
        show={show}
        head={<div class="transcript-head muted small"><Earlier feed={feed} /></div>}
        foot={<Working id={feed.id} turn={feed.log.value.turns.at(-1)} />}
        onNearStart={() => feed.loadOlder()}
      />
    </Unfolded.Provider>
  );
}

function Conversation({ id }: { id: string }): JSX.Element {
  const feed = useFeed(id);
  const rows = feed.rows.value;
  const { data: subagents } = useSubagents(rows.some(({ part }) => part.kind === 'subagent') ? id : null);
  return <FeedView feed={feed} label="Messages" rows={rows} show={(row) => <RowView row={row} feed={feed} subagents={subagents?.items} />} />;
}

/** Fills its flex parent. What waits for an answer is in PendingCards. */
export function Transcript({ id }: { id: string }): JSX.Element {
  return <Conversation key={id} id={id} />;
}
