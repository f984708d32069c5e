// A lead's conversation as rounds: the user's message, and what the lead and its team did about it.
import { ChevronRight } from 'lucide-preact';
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { Markdown } from '../chat/markdown/Markdown';
import { useFeed, type Feed } from '../chat/transcript/feed';
import { RowView } from '../chat/transcript/RowView';
import { FeedView } from '../chat/transcript/Transcript';
import { query } from '../server/api';
import { useResource } from '../server/hooks';
import { conversations } from '../server/live';
import type { Items } from '../server/types';
import { time } from '../ui/format';
import { Notice } from '../ui/Notice';
import { DelegationChip, StatusBadge } from './DelegationChip';
import { stepsOf, type Delegation, type Report, type Step } from './grouping';
import './rounds.css';

/** A longer report starts folded. */
const SHORT_REPORT = 1200;

function ReportCard({ report: { role, task, status, text } }: { report: Report }): JSX.Element {
  return (
    <details class="round-report" open={text.length <= SHORT_REPORT}>
      <summary class="row">
        <ChevronRight size={15} aria-hidden />
        <strong class="clip">Report from {role}</strong>
        <span class="grow clip muted small">{task}</span>
        <StatusBadge status={status} />
      </summary>
      <div><Markdown text={text} /></div>
    </details>
  );
}

function view(step: Step, feed: Feed, board: Map<string, Delegation>): JSX.Element {
  switch (step.kind) {
    case 'round':
      return <time class="round-start muted small" dateTime={step.at}>{time(step.at)}</time>;
    case 'row':
      return <RowView row={{ ...step.row, final: false }} feed={feed} subagents={undefined} />;
    case 'run':
      return <DelegationChip run={step} delegation={step.latest ? board.get(step.session) : undefined} />;
    case 'report':
      return <ReportCard report={step} />;
    case 'refusal':
      return <div class="round-refusal"><Notice tone="warning">Not delegated: {step.text}</Notice></div>;
  }
}

/** The lead's delegations, by executor. Offline, the conversations that were kept stand in. */
function useBoard(id: string): Map<string, Delegation> {
  const { data } = useResource<Items<Delegation>>(`/api/v1/delegations${query({ conversationId: id })}`, { on: ['teams'] });
  const known = data?.items ?? conversations.value;
  return useMemo(() => {
    const all = Array.isArray(known) ? known : Object.values(known).flatMap(({ source }) => (source?.leadSessionId === id ? source : []));
    return new Map(all.map((each) => [each.session, each]));
  }, [id, known]);
}

function RoundList({ id }: { id: string }): JSX.Element {
  const feed = useFeed(id);
  const board = useBoard(id);
  const rows = feed.rows.value;
  const steps = useMemo(() => stepsOf(rows, (session) => board.has(session)), [rows, board]);
  return <FeedView feed={feed} label="Rounds" rows={steps} show={(step) => view(step, feed, board)} />;
}

/** In place of a lead's Transcript. It fills its flex parent. */
export function Rounds({ id }: { id: string }): JSX.Element {
  return <RoundList key={id} id={id} />;
}
