// Which conversations the sidebar shows, and in what order.
import { isSubagent } from '../chat/conversation';
import type { Conversation, Project, Schemas } from '../server/types';

export interface Filter {
  text: string;
  agentId: string;
  archived: boolean;
}

export interface Row {
  conversation: Conversation;
  /** All of a lead's, oldest first. */
  executors: Conversation[];
  /** Those of the above that the filter lets through. */
  matching: Conversation[];
  updatedAt: string;
}

export interface Group {
  /** "" for the conversations without a project. */
  id: string;
  name: string;
  /** Unset if it was removed. */
  project?: Project;
  rows: Row[];
}

function passes({ title, preview, agentId }: Conversation, filter: Filter): boolean {
  return (!filter.agentId || agentId === filter.agentId)
    && [title, preview].some((text) => (text ?? '').toLowerCase().includes(filter.text.toLowerCase()));
}

/** An executor goes under its lead, unless that is gone or on the other side of the archive. */
export function rowsOf(known: Conversation[], filter: Filter, hits: ReadonlyMap<string, Schemas['Hit']>): Row[] {
  const listed = known.filter((each) => each.status !== 'deleted' && !isSubagent(each) && (each.status === 'archived') === filter.archived);
  const rows = new Map<string, Row>(listed.map((conversation) =>
    [conversation.id, { conversation, executors: [], matching: [], updatedAt: conversation.updatedAt }]));
  const matches = (each: Conversation): boolean => passes(each, hits.has(each.id) ? { ...filter, text: '' } : filter);

  for (const each of listed.toSorted((a, b) => a.createdAt.localeCompare(b.createdAt))) {
    const lead = rows.get(each.source?.leadSessionId ?? '');
    if (!lead) continue;
    rows.delete(each.id);
    lead.executors.push(each);
    if (matches(each)) lead.matching.push(each);
    if (each.updatedAt > lead.updatedAt) lead.updatedAt = each.updatedAt;
  }
  return [...rows.values()]
    .filter(({ conversation, matching }) => matching.length > 0 || matches(conversation))
    .sort((a, b) => b.updatedAt.localeCompare(a.updatedAt));
}

/** The projects by name, each with its worktrees after it; then no project; then the removed ones. */
export function groupsOf(rows: Row[], projects: Project[]): Group[] {
  const place = ({ name, worktree }: Project): string => {
    const source = projects.find(({ id }) => id === worktree?.sourceProjectId);
    return source ? `${place(source)}\t${name}` : name;
  };
  const groups = new Map<string, Group>(projects
    .map((project) => ({ project, place: place(project) }))
    .sort((a, b) => a.place.localeCompare(b.place))
    .map(({ project }) => [project.id, { id: project.id, name: project.name, project, rows: [] }]));
  groups.set('', { id: '', name: 'No project', rows: [] });
  for (const row of rows) {
    const { projectId, projectName } = row.conversation;
    const id = projectId ?? '';
    const group = groups.get(id) ?? { id, name: projectName ?? 'A project', rows: [] };
    group.rows.push(row);
    groups.set(id, group);
  }
  return [...groups.values()];
}
