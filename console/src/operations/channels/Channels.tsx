import { MessageCircle, Plus, Send, Trash2, UserCheck } from 'lucide-preact';
import type { JSX } from 'preact';
import { api, describe, path } from '../../server/api';
import { useResource } from '../../server/hooks';
import { agents } from '../../server/live';
import type { Schemas } from '../../server/types';
import { Button } from '../../ui/Button';
import { confirm, openDialog } from '../../ui/Dialog';
import { Empty, Loaded } from '../../ui/Empty';
import { Menu } from '../../ui/Menu';
import { Badge, Notice } from '../../ui/Notice';
import { Section } from '../../ui/Page';
import { removeCredentials } from '../credentials';
import { capital, Entry, plural, Records } from '../parts';
import { AddChannel } from './AddChannel';
import { askCode, People } from './People';
import { credentialOf, PLATFORMS, type ChannelConfig } from './platforms';

const TONES = { starting: 'neutral', running: 'success', failing: 'danger' } as const;

function ChannelEntry({ config, gone }: { config: ChannelConfig; gone: () => void }): JSX.Element {
  const { name, adapter } = config;
  const { data, error, reload } = useResource<Schemas['ChannelState']>(path`/api/v1/channels/${name}`, { on: ['channel'], everyMs: 2000 });
  const answerers = agents.value.filter(({ id }) => config.routing.some(({ agentId }) => agentId === id)).map((agent) => agent.name);
  const remove = async (): Promise<void> => {
    await api.delete(path`/channels/${name}`);
    await removeCredentials(PLATFORMS[adapter]?.secrets.map((secret) => credentialOf(name, secret)) ?? []);
    gone();
  };
  const unused = data?.state === 'running' && !config.public && !data.strangers?.length && !data.senders?.length && !data.chats?.length;

  return (
    <Entry
      icon={adapter === 'telegram' ? Send : MessageCircle} name={name}
      about={[PLATFORMS[adapter]?.title ?? adapter, data?.account, answerers.length > 0 && `answered by ${answerers.join(', ')}`].filter(Boolean).join(' · ')}
      badges={data && (
        <>
          <Badge tone={TONES[data.state]}>{capital(data.state)}</Badge>
          {config.public && <Badge tone="warning">Answers anyone</Badge>}
          {data.waiting > 0 && <Badge>{plural(data.waiting, 'message')} waiting</Badge>}
        </>
      )}
      actions={(
        <Menu
          label={`More for ${name}`}
          items={[
            { label: 'Accept a code', icon: UserCheck, run: () => askCode(name, reload) },
            {
              label: 'Remove', icon: Trash2, danger: true,
              run: () => confirm(`Remove ${name}?`, 'Its secrets are deleted too. Its conversations stay.', 'Remove', remove),
            },
          ]}
        />
      )}
    >
      {error && <Notice tone="danger">{error}</Notice>}
      {data?.problem && <Notice tone={data.state === 'failing' ? 'danger' : 'warning'}>{describe(data.problem)}</Notice>}
      {unused && <p class="muted">Write to it. It answers with a code, which you accept here.</p>}
      {data && <People channel={data} reload={reload} />}
    </Entry>
  );
}

export function Channels(): JSX.Element {
  const channels = useResource<ChannelConfig[]>('/channels', { on: ['channel'] });
  const add = (): void => openDialog((close) => <AddChannel close={close} done={channels.reload} />);
  return (
    <Section
      title="Channels" about="Talk to your agents from Telegram and WhatsApp."
      actions={<Button kind="primary" icon={Plus} onClick={add}>Add channel</Button>}
    >
      <Loaded from={channels}>
        {(all) => (all.length === 0
          ? <Empty icon={MessageCircle} title="No channels yet">A Telegram bot needs only its token, and no open port.</Empty>
          : <Records label="Channels">{all.map((each) => <ChannelEntry key={each.name} config={each} gone={channels.reload} />)}</Records>)}
      </Loaded>
    </Section>
  );
}
