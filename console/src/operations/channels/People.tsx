// Who has written to a channel, and what could not be sent to them.
import type { ComponentChildren, JSX } from 'preact';
import { api, describe, path } from '../../server/api';
import type { Schemas } from '../../server/types';
import { Button } from '../../ui/Button';
import { confirm, FormDialog, openDialog } from '../../ui/Dialog';
import { Field } from '../../ui/Field';
import { attempt, toast } from '../../ui/toast';
import { given, VERBATIM, When } from '../parts';
import './channels.css';

type Sender = Schemas['Sender'];

async function accept(channel: string, code: string | undefined, done: () => void): Promise<void> {
  const sender = await api.post<Sender>(path`/api/v1/channels/${channel}/senders`, { code });
  toast(`Accepted ${sender.name || sender.id}.`);
  done();
}

export function askCode(channel: string, done: () => void): void {
  openDialog((close) => (
    <FormDialog title="Accept a stranger" submit="Accept" onClose={close} onSubmit={({ code }) => accept(channel, given(code), done)}>
      <Field label="Code" hint={`The one that ${channel} answered them with. It lasts a day.`}><input name="code" required {...VERBATIM} /></Field>
    </FormDialog>
  ));
}

function Group({ title, about, children }: { title: string; about?: string; children: JSX.Element[] }): JSX.Element | null {
  if (children.length === 0) return null;
  return (
    <div class="channel-people">
      <h4 class="small">{title}</h4>
      {about && <p class="muted small">{about}</p>}
      <ul aria-label={title} tabIndex={0}>{children}</ul>
    </div>
  );
}

function Person({ who, at, children }: { who: Omit<Sender, 'acceptedAt'>; at: string; children: ComponentChildren }): JSX.Element {
  return (
    <li class="row">
      <div class="grow">
        <bdi>{who.name}</bdi> <span class="muted small"><bdi>{who.username ? `@${who.username}` : who.id}</bdi> · <When at={at} /></span>
      </div>
      {children}
    </li>
  );
}

export function People({ channel, reload }: { channel: Schemas['ChannelState']; reload: () => void }): JSX.Element {
  const { name, strangers = [], senders = [], failures = [], chats = [] } = channel;
  const revoke = (who: Sender): void => confirm(
    `Revoke ${who.name || who.id}?`, 'They become a stranger again. Their conversations stay.', 'Revoke',
    () => api.delete(path`/api/v1/channels/${name}/senders/${who.id}`).then(reload),
  );
  return (
    <>
      <Group title="Waiting to be accepted" about="Anyone can take any name, so ask them for their code.">
        {strangers.map((who) => (
          <Person key={who.id} who={who} at={who.askedAt}>
            <code>{who.code}</code>
            <Button small aria-label={`Accept ${who.code}`} onClick={() => attempt(accept(name, who.code, reload))}>Accept</Button>
          </Person>
        ))}
      </Group>
      <Group title="Accepted">
        {senders.map((who) => (
          <Person key={who.id} who={who} at={who.acceptedAt}>
            <Button small kind="quiet" aria-label={`Revoke ${who.name || who.id}`} onClick={() => revoke(who)}>Revoke</Button>
          </Person>
        ))}
      </Group>
      <Group title="Not delivered">
        {failures.map(({ chat, failedAt, problem }, i) => (
          <li key={i}>
            {describe(problem)}{' '}
            <span class="muted small">To <bdi>{chats.find(({ id }) => id === chat)?.title ?? chat}</bdi> · <When at={failedAt} /></span>
          </li>
        ))}
      </Group>
    </>
  );
}
