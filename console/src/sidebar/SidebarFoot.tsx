import { Keyboard, LogOut, Monitor, Moon, Server, Sun, UsersRound } from 'lucide-preact';
import type { JSX } from 'preact';
import { href, route } from '../app/router';
import { theme, THEMES } from '../app/theme';
import { api, dropSession } from '../server/api';
import { IconButton } from '../ui/Button';
import { confirm } from '../ui/Dialog';
import { showShortcuts } from './shortcuts';

const THEME_ICONS = { system: Monitor, light: Sun, dark: Moon };
const PLACES = [{ place: 'team', label: 'Team', icon: UsersRound }, { place: 'server', label: 'Server', icon: Server }];

function signOut(): void {
  confirm('Sign out?', 'This browser forgets its drafts and tabs. To sign in again, run “muster console” on the server.', 'Sign out', async () => {
    await api.delete('/api/v1/console/sessions');
    await dropSession();
  });
}

export function SidebarFoot(): JSX.Element {
  return (
    <div class="side-foot">
      {PLACES.map(({ place, label, icon: Icon }) => (
        <div key={place} class="side-line" data-current={route.value[0] === place}>
          <a class="row" href={href(place)} aria-current={route.value[0] === place ? 'page' : undefined}><Icon size={16} aria-hidden />{label}</a>
        </div>
      ))}
      <div class="side-tools">
        <div class="grow" role="group" aria-label="Theme">
          {THEMES.map((each) => (
            <IconButton key={each} small icon={THEME_ICONS[each]} label={`Use the ${each} theme`} aria-pressed={theme.value === each} onClick={() => (theme.value = each)} />
          ))}
        </div>
        <IconButton small icon={Keyboard} label="Keyboard shortcuts" onClick={showShortcuts} />
        <IconButton small icon={LogOut} label="Sign out" onClick={signOut} />
      </div>
    </div>
  );
}
