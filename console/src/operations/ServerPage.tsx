import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { href, route } from '../app/router';
import { Page } from '../ui/Page';
import { Audit } from './audit/Audit';
import { Channels } from './channels/Channels';
import { Devices } from './devices/Devices';
import { McpServers } from './mcp/McpServers';
import { Processes } from './processes/Processes';
import { Providers } from './providers/Providers';
import { Relay } from './relay/Relay';
import { Schedules } from './schedules/Schedules';
import { Spend } from './spend/Spend';

const TABS = [
  { place: 'processes', title: 'Processes', View: Processes },
  { place: 'spend', title: 'Spend', View: Spend },
  { place: 'providers', title: 'Providers', View: Providers },
  { place: 'channels', title: 'Channels', View: Channels },
  { place: 'schedules', title: 'Schedules', View: Schedules },
  { place: 'mcp', title: 'MCP servers', View: McpServers },
  { place: 'devices', title: 'Devices', View: Devices },
  { place: 'relay', title: 'Relay', View: Relay },
  { place: 'audit', title: 'Audit log', View: Audit },
] as const;

export function ServerPage(): JSX.Element {
  const current = TABS.find(({ place }) => place === route.value[1]) ?? TABS[0];
  const strip = useRef<HTMLElement>(null);
  useEffect(() => {
    // It also reports once at the start.
    const sizes = new ResizeObserver(() => strip.current?.querySelector('[aria-current]')?.scrollIntoView({ inline: 'center', block: 'nearest' }));
    if (strip.current) sizes.observe(strip.current);
    return () => sizes.disconnect();
  }, [current]);

  const tabs = (
    <nav ref={strip} class="tabs" aria-label="Server pages">
      {TABS.map(({ place, title }) => (
        <a key={place} href={href('server', place)} aria-current={place === current.place ? 'page' : undefined}>{title}</a>
      ))}
    </nav>
  );
  return <Page title="Server" tabs={tabs}><current.View /></Page>;
}
