import { Globe, MessageCircleQuestion, ShieldQuestion } from 'lucide-preact';
import type { JSX } from 'preact';
import { useId, useState } from 'preact/hooks';
import { api, ApiError, path } from '../../server/api';
import { useAction } from '../../server/hooks';
import { connection } from '../../server/live';
import type { Card } from '../../server/types';
import { Button } from '../../ui/Button';
import { Notice } from '../../ui/Notice';
import { toast } from '../../ui/toast';
import { Markdown } from '../markdown/Markdown';
import { member, textOf } from '../transcript/events';
import { Input } from '../transcript/Input';

interface Answer {
  decision?: 'allow' | 'deny';
  answer?: string;
}

/** A permission's text is a question, an engine's reason if it gave one, and the input, which is shown better apart. */
function reasonOf({ question, subject, detail }: Card): string {
  const text = question.replace(`Allow this call of ${subject}?`, () => '');
  if (detail === undefined) return text.trim();
  const command = textOf(detail, 'command');
  return text.slice(0, command !== undefined && text.endsWith(command) ? text.length - command.length : text.lastIndexOf('\n')).trim();
}

function Subject({ card }: { card: Card }): JSX.Element {
  if (card.kind === 'question') return <Markdown text={card.question} />;
  if (card.kind === 'host') return <p>A tool wants to connect to <code>{textOf(card.detail, 'host')}</code>, port {String(member(card.detail, 'port'))}.</p>;
  const reason = reasonOf(card);
  return (
    <>
      {reason && <p class="request-reason">{reason}</p>}
      <div class="fold-body"><Input tool={card.subject} input={card.detail} /></div>
    </>
  );
}

export function RequestCard({ card, asker }: { card: Card; asker: string | undefined }): JSX.Element {
  const heading = useId();
  const action = useAction();
  const [words, setWords] = useState('');
  const [sent, setSent] = useState(false);
  const disabled = action.busy || sent || connection.value === 'offline';
  const asks = card.kind === 'question';
  const Icon = asks ? MessageCircleQuestion : card.kind === 'host' ? Globe : ShieldQuestion;
  const who = asker === undefined ? card.agentName ?? 'The agent' : `The sub-agent “${asker}”`;
  const said = words.trim() || undefined;

  const send = (answer: Answer): void => {
    void action.run(() => api.post(path`/api/v1/requests/${card.id}/answer`, answer).catch((error: unknown) => {
      if (!(error instanceof ApiError && error.status === 409)) throw error;
      toast('That had been settled elsewhere, so your answer was not used.', 'warning');
    })).then(setSent);
  };
  const deny = (): void => send({ decision: 'deny', answer: said });

  return (
    <div class="request" role="group" aria-labelledby={heading}>
      <p id={heading} class="request-title">
        <Icon size={16} aria-hidden />
        <span>
          {who} {asks ? 'asks' : card.kind === 'host' ? 'needs the network' : <>wants to use <bdi>{card.subject}</bdi></>}
        </span>
      </p>
      <Subject card={card} />
      {asks && card.options.length > 0 && (
        <div class="row wrap">
          {card.options.map((option, index) => <Button key={index} class="request-option" disabled={disabled} onClick={() => send({ answer: option })}>{option}</Button>)}
        </div>
      )}
      {action.error && <Notice tone="danger">{action.error}</Notice>}
      <form
        class="row wrap"
        onSubmit={(event) => {
          event.preventDefault();
          if (said && !disabled) send({ decision: asks ? undefined : 'deny', answer: said });
        }}
      >
        <input
          class="input" autocomplete="off" maxLength={8000} value={words} onInput={({ currentTarget }) => setWords(currentTarget.value)}
          aria-label={asks ? 'Your answer' : 'Your reason, if you deny it'}
          placeholder={asks ? (card.options.length > 0 ? 'Or answer in your own words' : 'Your answer') : 'If you deny it, say why (optional)'}
        />
        <Button disabled={disabled} onClick={deny}>{asks ? 'Skip' : 'Deny'}</Button>
        {asks && <Button type="submit" kind="primary" disabled={disabled || !said}>Answer</Button>}
        {card.kind === 'permission' && <Button kind="primary" disabled={disabled} onClick={() => send({ decision: 'allow' })}>Allow</Button>}
        {card.kind === 'host' && card.options.slice(0, -1).reverse().map((option, index, all) => (
          <Button key={option} kind={index === all.length - 1 ? 'primary' : undefined} disabled={disabled} onClick={() => send({ answer: option })}>{option}</Button>
        ))}
      </form>
    </div>
  );
}
