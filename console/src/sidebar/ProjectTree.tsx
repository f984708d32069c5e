import { ChevronRight, Folder, FolderPlus, FolderX, GitBranch, MessagesSquare, Plus } from 'lucide-preact';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { go } from '../app/router';
import { StatusMark } from '../chat/status';
import { currentTab } from '../chat/tabs';
import { connection, loaded, projects } from '../server/live';
import { stored } from '../server/storage';
import { Button, IconButton } from '../ui/Button';
import { Menu } from '../ui/Menu';
import { Badge, Notice, Spinner } from '../ui/Notice';
import { ConversationRow, type Search } from './ConversationRow';
import { addProject, projectActions } from './projects';
import { groupsOf, type Filter, type Group, type Row } from './rows';
import { useRows } from './useRows';

const FIRST_ROWS = 8;
const MORE_ROWS = 30;

const folded = stored<string[]>('foldedProjects', []);

function idsOf({ conversation, executors }: Row): string[] {
  return [conversation, ...executors].map(({ id }) => id);
}

function Branch({ group: { id, name, project, rows }, search, limit, onMore }: {
  group: Group; search: Search; limit: number; onMore: () => void;
}): JSX.Element {
  const open = search.narrowed || !folded.value.includes(id);
  const shown = rows.filter((row, index) => index < limit || idsOf(row).includes(currentTab() ?? ''));
  const removed = id !== '' && !project;
  const Icon = project?.worktree ? GitBranch : project ? Folder : removed ? FolderX : MessagesSquare;
  const toggle = (): void => {
    folded.value = open ? [...new Set([...folded.value, id])] : folded.value.filter((each) => each !== id);
  };

  return (
    <div class="side-branch" role="group" aria-label={name}>
      <div class="side-line">
        <button type="button" class="side-project row" aria-expanded={open} disabled={search.narrowed} title={project?.cwd} onClick={toggle}>
          <Icon size={15} aria-hidden />
          <span class="clip">{name}</span>
          {removed && <Badge>Removed</Badge>}
          <ChevronRight size={13} aria-hidden />
          {!open && <StatusMark ids={rows.flatMap(idsOf)} />}
        </button>
        {project && (
          <span class="side-extra">
            <IconButton small icon={Plus} label={`New chat in ${name}`} onClick={() => go('new', id)} />
            <Menu label={`Actions for project ${name}`} items={projectActions(project)} />
          </span>
        )}
      </div>
      {open && rows.length > 0 && <ul>{shown.map((row) => <ConversationRow key={row.conversation.id} row={row} search={search} />)}</ul>}
      {open && rows.length === 0 && <p class="side-note">No recent conversations</p>}
      {open && shown.length < rows.length && <Button small kind="quiet" class="side-more" onClick={onMore}>Show more</Button>}
    </div>
  );
}

function nothingFound({ text, agentId, archived }: Filter): string {
  if (text) return `Nothing ${archived ? 'in the archive ' : ''}matches “${text}”.`;
  if (archived) return 'Nothing is archived.';
  return agentId ? 'This agent has no conversations.' : 'Your conversations will be here.';
}

export function ProjectTree({ filter, onArchive }: { filter: Filter; onArchive: () => void }): JSX.Element {
  const { rows, hits, indexing, busy, error, more } = useRows(filter);
  const [limits, setLimits] = useState<Record<string, number>>({});
  const search = { text: filter.text, hits, narrowed: Boolean(filter.text || filter.agentId) };
  const plain = !search.narrowed && !filter.archived;
  const groups = groupsOf(rows, projects.value).filter((group) => group.rows.length > 0 || (plain && group.project));
  const limitOf = ({ id }: Group): number => limits[id] ?? (plain && groups.length > 1 ? FIRST_ROWS : MORE_ROWS);
  const readMore = (): void => {
    if (busy) return;
    setLimits(Object.fromEntries(groups.map((group) => [group.id, limitOf(group) + MORE_ROWS])));
    more?.();
  };

  return (
    <div class="side-tree">
      <div class="side-heading row">
        <h2 class="grow">{filter.archived ? 'Archive' : filter.text ? 'Results' : 'Projects'}</h2>
        {busy && !plain && <Spinner label="Searching" />}
        {plain && <IconButton small icon={FolderPlus} label="Add a project" onClick={addProject} />}
      </div>
      {loaded.value && groups.map((group) => (
        <Branch
          key={group.id} group={group} search={search} limit={limitOf(group)}
          onMore={() => setLimits({ ...limits, [group.id]: limitOf(group) + MORE_ROWS })}
        />
      ))}
      <div role="status">
        {rows.length === 0 && !busy && !error && (!plain || groups.length === 0) && <p class="side-note">{nothingFound(filter)}</p>}
        {indexing && <p class="side-note">Some messages cannot be searched yet.</p>}
      </div>
      {error && connection.value === 'online' && <Notice tone="warning">{error}</Notice>}
      {more && connection.value === 'online' && <Button small kind="quiet" onClick={readMore}>{error ? 'Try again' : 'Load older conversations'}</Button>}
      {filter.text && !filter.archived && <Button small kind="quiet" onClick={onArchive}>Search the archive</Button>}
    </div>
  );
}
