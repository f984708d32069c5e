import { Globe, Pencil, Plug, Plus, SquareTerminal, Trash2 } from 'lucide-preact';
import type { JSX } from 'preact';
import { api, path } from '../../server/api';
import { useResource } from '../../server/hooks';
import { Button } from '../../ui/Button';
import { confirm, openDialog } from '../../ui/Dialog';
import { Empty, Loaded } from '../../ui/Empty';
import { Menu } from '../../ui/Menu';
import { Badge } from '../../ui/Notice';
import { Section } from '../../ui/Page';
import { Entry, Records } from '../parts';
import { MCP_SERVERS, McpDialog, type McpServer } from './McpDialog';

export function McpServers(): JSX.Element {
  const servers = useResource<McpServer[]>(MCP_SERVERS, { on: ['agent'] });
  const edit = (server?: McpServer): void => openDialog((close) => (
    <McpDialog server={server} taken={servers.data?.map(({ name }) => name) ?? []} close={close} done={servers.reload} />
  ));
  const remove = ({ name }: McpServer): void => confirm(
    `Remove ${name}?`, 'Its processes end, and agents lose its tools.', 'Remove',
    () => api.delete(path`/api/v1/mcp-servers/${name}`).then(servers.reload),
  );
  const entry = (server: McpServer): JSX.Element => (
    <Entry
      key={server.name} icon={server.url ? Globe : SquareTerminal} name={server.name}
      badges={!server.agents?.length && <Badge>No agent has it</Badge>}
      about={<><code>{server.url ?? server.command?.join(' ')}</code>{!!server.agents?.length && <><br />Used by {server.agents.join(', ')}</>}</>}
      actions={(
        <Menu
          label={`More for ${server.name}`}
          items={[
            { label: 'Edit', icon: Pencil, run: () => edit(server) },
            { label: 'Remove', icon: Trash2, danger: true, run: () => remove(server) },
          ]}
        />
      )}
    />
  );

  return (
    <Section
      title="MCP servers" about="More tools for the agents that you choose."
      actions={<Button kind="primary" icon={Plus} onClick={() => edit()}>Add server</Button>}
    >
      <Loaded from={servers}>
        {(all) => (all.length === 0
          ? <Empty icon={Plug} title="No MCP servers yet">Add a program to run in the sandbox, or the address of a service.</Empty>
          : <Records label="MCP servers">{all.map(entry)}</Records>)}
      </Loaded>
    </Section>
  );
}
