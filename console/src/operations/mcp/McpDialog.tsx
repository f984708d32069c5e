import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { api, path, query } from '../../server/api';
import { useResource } from '../../server/hooks';
import { agents } from '../../server/live';
import type { Schemas } from '../../server/types';
import { FormDialog } from '../../ui/Dialog';
import { Field, type Values } from '../../ui/Field';
import { CREDENTIALS } from '../credentials';
import { Choice, given, MoreOptions, VERBATIM } from '../parts';

export type McpServer = Schemas['McpServer'];
export const MCP_SERVERS = '/api/v1/mcp-servers';

function lines(text: string | undefined): string[] | undefined {
  return given(text)?.split('\n').map((line) => line.trim()).filter(Boolean);
}

function definitionOf(name: string, values: Values): McpServer {
  const command = given(values.command);
  return {
    name,
    command: command === undefined ? undefined : [command, ...lines(values.arguments) ?? []],
    env: lines(values.env),
    secrets: lines(values.secrets),
    mounts: lines(values.mounts),
    url: given(values.url),
    bearer: given(values.bearer),
    headers: lines(values.headers),
    secretHeaders: lines(values.secretHeaders),
    timeout: values.timeout ? Number(values.timeout) : undefined,
  };
}

/** The server would take these, and fail only when an agent needs them. */
async function checkNeeds({ secrets = [], secretHeaders = [], mounts = [] }: McpServer): Promise<void> {
  const stored = await api.get<string[]>(CREDENTIALS);
  // The line is not repeated, since it may hold the secret itself.
  if ([...secrets, ...secretHeaders].some((line) => !stored.includes(line.slice(line.indexOf('=') + 1)))) {
    throw new Error('a secret is given by its credential’s name, and there is no such credential; store it first, under Providers');
  }
  for (const mount of mounts) {
    const directory = mount.replace(/:r[ow]$/, '');
    const found = await api.get<Schemas['Reach']>(`/api/v1/checks/directory${query({ path: directory, write: Number(!mount.endsWith(':ro')) })}`);
    if (found.errno) throw new Error(`the directory ${directory} is missing, or closed to the user that tools run as`);
  }
}

async function giveTo(name: string, values: Values): Promise<void> {
  for (const { id, config: { mcpServers = [] } } of agents.peek()) {
    const wanted = `agent:${id}` in values;
    if (wanted === mcpServers.includes(name)) continue;
    await api.put(path`/agents/${id}`, { mcpServers: wanted ? [...mcpServers, name] : mcpServers.filter((each) => each !== name) });
  }
}

function Lines({ label, name, hint, value }: { label: string; name: string; hint: string; value: string[] | undefined }): JSX.Element {
  return <Field label={label} hint={hint}><textarea name={name} rows={2} defaultValue={value?.join('\n')} {...VERBATIM} /></Field>;
}

interface Props {
  /** The one to change, if this is not a new one. */
  server?: McpServer;
  taken: string[];
  close: () => void;
  done: () => void;
}

export function McpDialog({ server, taken, close, done }: Props): JSX.Element {
  const [remote, setRemote] = useState(server?.url !== undefined);
  const [bearer, setBearer] = useState(server?.bearer ?? '');
  const stored = useResource<string[]>(CREDENTIALS).data ?? [];
  const save = async (values: Values): Promise<void> => {
    const name = server?.name ?? given(values.name) ?? '';
    if (!server && taken.includes(name)) throw new Error(`an MCP server named ${name} already exists`);
    const definition = definitionOf(name, values);
    await checkNeeds(definition);
    await api.post(MCP_SERVERS, definition);
    await giveTo(name, values).finally(done);
  };

  return (
    <FormDialog title={server ? `Edit ${server.name}` : 'Add an MCP server'} submit={server ? 'Save' : 'Add server'} onClose={close} onSubmit={save}>
      {!server && <Field label="Name"><input name="name" required placeholder="github" {...VERBATIM} /></Field>}
      <Field label="Kind">
        <select value={remote ? 'url' : 'command'} onChange={({ currentTarget }) => setRemote(currentTarget.value === 'url')}>
          <option value="command">A program, run in the sandbox</option>
          <option value="url">A service, reached over HTTP</option>
        </select>
      </Field>
      {remote ? (
        <div key="url" class="stack">
          <Field label="Address"><input name="url" type="url" required defaultValue={server?.url} {...VERBATIM} /></Field>
          <Field label="Bearer token" hint="A credential that is stored under Providers.">
            <select name="bearer" value={bearer} onChange={({ currentTarget }) => setBearer(currentTarget.value)}>
              <option value="">None</option>
              {[...new Set([...stored, bearer])].filter(Boolean).map((key) => <option key={key} value={key}>{key}</option>)}
            </select>
          </Field>
        </div>
      ) : (
        <div key="command" class="stack">
          <Field label="Program"><input name="command" required placeholder="npx" defaultValue={server?.command?.[0]} {...VERBATIM} /></Field>
          <Lines label="Arguments" name="arguments" hint="One to a line, without quotes." value={server?.command?.slice(1)} />
        </div>
      )}
      {agents.value.length > 0 && (
        <fieldset class="record-choices">
          <legend>Agents that have its tools</legend>
          {agents.value.map(({ id, name }) => (
            <Choice key={id} type="checkbox" name={`agent:${id}`} label={name} defaultChecked={server?.agents?.includes(name)} />
          ))}
        </fieldset>
      )}
      <MoreOptions>
        {remote ? (
          <div key="url" class="stack">
            <Lines label="Headers" name="headers" hint="NAME: VALUE, one to a line. Not for secrets." value={server?.headers} />
            <Lines label="Secret headers" name="secretHeaders" hint="NAME=CREDENTIAL, one to a line." value={server?.secretHeaders} />
          </div>
        ) : (
          <div key="command" class="stack">
            <Lines label="Variables" name="env" hint="NAME=VALUE, one to a line. Not for secrets." value={server?.env} />
            <Lines label="Secret variables" name="secrets" hint="NAME=CREDENTIAL, one to a line." value={server?.secrets} />
            <Lines label="Directories" name="mounts" hint="One to a line. End it with :ro for reading only." value={server?.mounts} />
          </div>
        )}
        <Field label="Timeout" hint="In seconds, for its start and for each call.">
          <input name="timeout" type="number" placeholder="120" defaultValue={server?.timeout?.toString()} />
        </Field>
      </MoreOptions>
    </FormDialog>
  );
}
