// A lead's conversation as rounds: the user's message, and all that the lead and its team did about it.
import { ChevronRight, Users } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import { Markdown } from '../chat/markdown/Markdown';
import { query } from '../server/api';
import { useResource } from '../server/hooks';
import { changes, conversations, teams, work } from '../server/live';
import type { Items } from '../server/types';
import { Button } from '../ui/Button';
import { Empty, Loaded } from '../ui/Empty';
import { time } from '../ui/format';
import { Notice, Spinner } from '../ui/Notice';
import { attempt } from '../ui/toast';
import { DelegationChip, StatusBadge } from './DelegationChip';
import { roundsOf, type Delegation, type Report, type Step } from './grouping';
import { followTurns } from './turns';
import './rounds.css';

const NEAR_END = 60;
/** A longer report starts folded. */
const SHORT_REPORT = 1200;

function ReportCard({ report: { role, task, status, text } }: { report: Report }): JSX.Element {
  return (
    <details class="round-report" open={text.length <= SHORT_REPORT} aria-label={`Report from ${role}`}>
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

function StepView({ step, board }: { step: Step; board: Map<string, Delegation> }): JSX.Element | null {
  if (step.kind === 'report') return <ReportCard report={step} />;
  if (step.kind === 'run') {
    const delegation = step.latest ? board.get(step.session) : undefined;
    const type = teams.value.find(({ lead }) => lead === delegation?.leadProfileId)?.types?.find(({ id }) => id === delegation?.type);
    return <DelegationChip run={step} delegation={delegation} typeName={type?.name ?? delegation?.type} />;
  }
  if (step.kind === 'reply') return step.text.trim() ? <Markdown text={step.text} /> : null;
  if (step.kind === 'steer') return <p class="round-message">{step.text}</p>;
  return <Notice tone="warning">{step.kind === 'refusal' && 'Not delegated: '}{step.text}</Notice>;
}

/** Keeps an element scrolled to its end as it grows, until the reader leaves that. */
function useStickyEnd(): { current: HTMLDivElement | null } {
  const element = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const box = element.current;
    if (!box?.firstElementChild) return;
    let atEnd = true;
    let top = 0;
    const observer = new ResizeObserver(() => atEnd && box.scrollTo(0, box.scrollHeight));
    observer.observe(box);
    observer.observe(box.firstElementChild);
    box.addEventListener('scroll', () => {
      atEnd = box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_END || (atEnd && box.scrollTop >= top);
      top = box.scrollTop;
    });
    return () => observer.disconnect();
  }, []);
  return element;
}

function RoundList({ id }: { id: string }): JSX.Element {
  const history = useMemo(() => followTurns(id), [id]);
  const { turns, earlier, error } = history.state.value;
  const delegations = useResource<Items<Delegation>>(`/api/v1/delegations${query({ conversationId: id })}`, { on: ['teams'] });
  const box = useStickyEnd();
  useEffect(() => history.close, [history]);
  useEffect(() => {
    if (!turns || error) void history.open();
  }, [history, changes.value['*']]);

  const board = new Map(delegations.data?.items.map((each) => [each.session, each]));
  const rounds = turns && delegations.data && roundsOf(turns.filter(({ origin }) => origin), (session) => board.has(session));
  const reload = (): void => {
    delegations.reload();
    void history.open();
  };
  const leadWork = work.value[id];

  return (
    <div ref={box} class="rounds" tabIndex={0} role="region" aria-label="Rounds">
      <div>
        {earlier && <Button small onClick={() => attempt(history.readEarlier())}>Show earlier rounds</Button>}
        <Loaded from={{ data: rounds, error: error ?? delegations.error, reload }}>
          {(found) => (found.length === 0
            ? <Empty icon={Users} title="No rounds yet">Tell the lead what you want. Its tasks and their reports appear here.</Empty>
            : found.map(({ id: key, at, message, steps }) => (
              <article key={key} class="round">
                <time class="muted small" dateTime={at}>{time(at)}</time>
                {message !== undefined && <p class="round-message">{message || 'An attachment'}</p>}
                {steps.map((step, index) => <StepView key={index} step={step} board={board} />)}
              </article>
            )))}
        </Loaded>
        {leadWork?.active && !leadWork.pending && (
          <p class="row muted small"><Spinner label="Working" />{conversations.value[id]?.agentName} is working</p>
        )}
      </div>
    </div>
  );
}

/** In place of a lead's Transcript. It fills its flex parent. */
export function Rounds({ id }: { id: string }): JSX.Element {
  return <RoundList key={id} id={id} />;
}
