// An audit record in a person's words. They name the attempt, and its outcome is told apart.
import type { Schemas } from '../../server/types';

export type AuditRecord = Schemas['AuditRecord'];

/** By method and path, less its prefix. A star stands for an id, and a plus for a name worth showing. */
const ACTIONS = Object.entries({
  'POST /agents': 'Create agent',
  'PUT /agents/*': 'Change agent',
  'DELETE /agents/*': 'Delete agent',
  'POST /agents/*/restart': 'Restart agent',
  'POST /agents/*/disable': 'Disable agent',
  'POST /agents/*/enable': 'Enable agent',
  'POST /daemons/+/restart': 'Restart',
  'POST /credentials': 'Store credential',
  'DELETE /credentials/+': 'Remove credential',
  'POST /providers': 'Add provider',
  'DELETE /providers/+': 'Remove provider',
  'POST /channels': 'Add channel',
  'PUT /channels/+': 'Change channel',
  'DELETE /channels/+': 'Remove channel',
  'POST /channels/+/senders': 'Accept a sender on',
  'DELETE /channels/+/senders/*': 'Revoke a sender on',
  'POST /schedules': 'Create a schedule',
  'DELETE /schedules/*': 'Remove a schedule',
  'POST /schedules/*/pause': 'Pause a schedule',
  'POST /schedules/*/resume': 'Resume a schedule',
  'POST /schedules/*/run': 'Run a schedule',
  'POST /mcp-servers': 'Set MCP server',
  'DELETE /mcp-servers/+': 'Remove MCP server',
  'POST /devices': 'Pair device',
  'DELETE /devices/+': 'Revoke device',
  'PUT /relay': 'Enroll at a relay',
  'DELETE /relay': 'Leave the relay',
  'POST /projects': 'Add project',
  'PATCH /projects/*': 'Change a project',
  'DELETE /projects/*': 'Remove a project',
  'PUT /teams': 'Change the teams',
  'DELETE /conversations/*': 'Delete a conversation',
  'POST /conversations/*/archive': 'Archive a conversation',
  'POST /conversations/*/cancel': 'Stop a turn',
  'POST /terminals': 'Open a terminal',
  'DELETE /terminals/*': 'Close a terminal',
  'POST /tokens/+/rotate': 'Rotate token',
  'POST /console/links': 'Make a sign-in link',
  'POST /console/sessions': 'Sign in to the console',
  'DELETE /console/sessions': 'Sign out of the console',
  'POST /models/refresh': 'Refresh the models',
  'POST /upgrade': 'Upgrade the server',
  'POST /lifecycle/shutdown': 'Stop the server',
}).map(([route, words]) => ({ words, pattern: new RegExp(`^${route.replace('+', '([^/]+)').replace('*', '[^/]+')}$`) }));

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** The server's own words, and then the name that they are about, which anybody may have chosen. */
export function wordsOf({ kind, action, subject }: AuditRecord): [string, string | null] {
  if (kind === 'login') return [subject ? 'Request from' : 'Requests', subject];
  if (kind === 'host') return [subject ? 'Connect to' : 'Connections', subject];
  if (kind === 'approval') return [action === 'host' ? 'Reach' : 'Use the tool', subject];
  const route = action.replace(/ \/(api|mobile)\/v1\//, ' /');
  for (const { pattern, words } of ACTIONS) {
    const match = pattern.exec(route);
    if (match) return [words, match[1] ? decoded(match[1]) : subject];
  }
  return [action, subject];
}

export function detailOf({ kind, action, detail }: AuditRecord): string {
  if (kind === 'login') return [`Wanted: ${action}`, detail].filter(Boolean).join(' · ');
  if (kind !== 'admin') return detail ?? '';
  return detail && /^(PUT|PATCH) .*\/(agents|channels|projects)\//.test(action) ? `Fields: ${detail.replaceAll(',', ', ')}` : '';
}
