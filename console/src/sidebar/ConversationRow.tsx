import { ChevronRight } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { href } from '../app/router';
import { actionsFor, titleOf } from '../chat/conversation';
import { StatusMark } from '../chat/status';
import { currentTab } from '../chat/tabs';
import type { Conversation } from '../server/types';
import { Button } from '../ui/Button';
import { time } from '../ui/format';
import { Menu } from '../ui/Menu';
import type { Row } from './rows';
import type { Listing } from './useRows';

const LEAD_IN = 24;

export interface Search {
  text: string;
  hits: Listing['hits'];
  /** Whether any filter but the archive's is set. */
  narrowed: boolean;
}

/** From just before the first word that was sought, which is marked. */
function Snippet({ text, sought }: { text: string; sought: string }): JSX.Element {
  const words = sought.match(/[\p{L}\p{N}]+/gu);
  const found = words && new RegExp(words.join('|'), 'iu').exec(text);
  if (!found) return <span class="side-snippet">{text}</span>;
  const before = text.slice(0, found.index);
  return (
    <span class="side-snippet">
      {before.length > LEAD_IN ? `…${before.slice(-LEAD_IN).replace(/^\S*\s/, '')}` : before}
      <mark>{found[0]}</mark>
      {text.slice(found.index + found[0].length)}
    </span>
  );
}

function Line({ conversation, covers, search, children }: {
  conversation: Conversation; covers: Conversation[]; search: Search; children?: ComponentChildren;
}): JSX.Element {
  const { id, agentName, updatedAt, preview } = conversation;
  const title = titleOf(conversation);
  const current = currentTab() === id;
  const inPreview = search.text && preview?.toLowerCase().includes(search.text.toLowerCase());
  const snippet = search.hits.get(id)?.snippet ?? (inPreview ? preview : undefined);
  return (
    <div class="side-line" data-current={current}>
      <a href={href('chat', id)} aria-current={current ? 'page' : undefined} title={`${title}\n${agentName ?? ''} · ${time(updatedAt)}`}>
        <span class="row"><span class="grow clip">{title}</span><StatusMark ids={[id, ...covers.map((each) => each.id)]} /></span>
        {snippet && <Snippet text={snippet} sought={search.text} />}
      </a>
      <span class="side-extra"><Menu label={`Actions for ${title}`} items={actionsFor(conversation)} /></span>
      {children}
    </div>
  );
}

export function ConversationRow({ row: { conversation, executors, matching }, search }: { row: Row; search: Search }): JSX.Element {
  const [chosen, setChosen] = useState<boolean>();
  const found = search.narrowed && matching.length > 0;
  const open = chosen ?? (found || executors.some(({ id }) => id === currentTab()));
  const shown = found ? matching : executors;
  return (
    <li>
      <Line conversation={conversation} covers={executors} search={search}>
        {executors.length > 0 && (
          <Button
            small kind="quiet" class="side-fold" icon={ChevronRight} aria-expanded={open} title="Delegated tasks"
            aria-label={`${shown.length} delegated by ${titleOf(conversation)}`} onClick={() => setChosen(!open)}
          >
            {shown.length}
          </Button>
        )}
      </Line>
      {open && shown.length > 0 && (
        <ul class="side-executors">{shown.map((each) => <li key={each.id}><Line conversation={each} covers={[]} search={search} /></li>)}</ul>
      )}
    </li>
  );
}
