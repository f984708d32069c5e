import { Brain } from 'lucide-preact';
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { describe } from '../../server/api';
import { time } from '../../ui/format';
import { Notice } from '../../ui/Notice';
import { CopyButton } from '../markdown/CopyButton';
import { Markdown } from '../markdown/Markdown';
import type { Subagent } from '../subagents/list';
import { SubagentCard } from '../subagents/SubagentCard';
import { ChangesRow } from './Changes';
import type { Feed } from './feed';
import { Fold } from './Fold';
import type { Row } from './log';
import { Note } from './Note';
import { Plan } from './Plan';
import { ToolRow } from './ToolRow';
import { UserMessage } from './UserMessage';

interface Props {
  row: Row;
  feed: Feed;
  subagents: Subagent[] | undefined;
}

function view({ row: { key, part, turnId, at, running, final }, feed, subagents }: Props): JSX.Element {
  switch (part.kind) {
    case 'user':
      return <UserMessage name={key} said={part} at={at} feed={feed} />;
    case 'text':
      return (
        <div class="reply">
          <Markdown text={part.text} />
          {final && (
            <div class="reply-foot row muted small">
              <CopyButton label="Copy the reply" text={part.text} />
              <time dateTime={at}>{time(at)}</time>
            </div>
          )}
        </div>
      );
    case 'thinking':
      return <Fold name={key} icon={Brain} label="Thinking"><div class="fold-prose muted"><Markdown text={part.text} /></div></Fold>;
    case 'tool':
      return <ToolRow name={key} call={part} conversation={feed.id} turnId={turnId} running={running} />;
    case 'plan':
      return <Plan name={key} steps={part.steps} superseded={part.superseded} />;
    case 'changes':
      return <ChangesRow name={key} changes={part.changes} />;
    case 'subagent':
      return <SubagentCard name={key} parent={feed.id} run={part.run} now={subagents?.find(({ id }) => id === part.run.subagentId)} />;
    case 'note':
      return <Note remark={part} />;
    case 'failure':
      return <div class="failure"><Notice tone="danger">{describe(part.text)}</Notice></div>;
  }
}

/** Drawn again only when its own part changes, however fast another streams. */
export function RowView(props: Props): JSX.Element {
  const { part, running, final } = props.row;
  return useMemo(() => view(props), [part, running, final, part.kind === 'subagent' && props.subagents]);
}
