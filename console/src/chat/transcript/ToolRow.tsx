import {
  Download, FilePen, FilePlus, FileText, Folder, Globe, MessageCircleQuestion, Search, Send, SquareTerminal, Users, Wrench, type LucideIcon,
} from 'lucide-preact';
import type { JSX } from 'preact';
import { path, query } from '../../server/api';
import { useResource } from '../../server/hooks';
import { work } from '../../server/live';
import type { Schemas } from '../../server/types';
import { Button } from '../../ui/Button';
import { Dialog, openDialog } from '../../ui/Dialog';
import { Loaded } from '../../ui/Empty';
import { Badge, Spinner } from '../../ui/Notice';
import { CopyButton } from '../markdown/CopyButton';
import { Markdown } from '../markdown/Markdown';
import { changeOf } from './Changes';
import { textOf } from './events';
import { Fold } from './Fold';
import { Input } from './Input';
import type { Call } from './turn';

/** More than this in one element stalls a browser. */
const SHOWN_MAX = 500_000;
const SUBJECT_FITS = 40;
const LITERAL = ['command', 'pattern', 'path', 'file_path', 'filePath', 'url'];
const PROSE = ['query', 'question', 'description', 'task', 'message', 'name'];
const TOOLS = new Map<string, [string, LucideIcon]>(Object.entries({
  bash: ['Run', SquareTerminal],
  shell: ['Run', SquareTerminal],
  job_output: ['Check a job', SquareTerminal],
  job_stop: ['Stop a job', SquareTerminal],
  read: ['Read', FileText],
  read_output: ['Read more output', FileText],
  edit: ['Edit', FilePen],
  write: ['Write', FilePlus],
  ls: ['List', Folder],
  find: ['Find', Search],
  glob: ['Find', Search],
  grep: ['Search', Search],
  web_fetch: ['Fetch', Globe],
  web_search: ['Search the web', Globe],
  ask_user: ['Question', MessageCircleQuestion],
  ask_orchestrator: ['Question', MessageCircleQuestion],
  send_message: ['Tell a sub-agent', Send],
  muster_delegate: ['Delegate', Users],
  muster_board: ['Check the team', Users],
  muster_interrupt: ['Interrupt a task', Users],
} satisfies Record<string, [string, LucideIcon]>));

/** Without a terminal's colours and cursor movements. */
function plain(text: string): string {
  // eslint-disable-next-line no-control-regex
  return text.replace(/\x1b\[[0-?]*[ -/]*[@-~]/g, '').trimEnd();
}

/** A live one shows its end. */
function Output({ text, live }: { text: string; live?: boolean }): JSX.Element {
  return <div class={live ? 'output live' : 'output'} tabIndex={0} role="group" aria-label="Output"><pre>{plain(text.slice(0, SHOWN_MAX))}</pre></div>;
}

function save(text: string): void {
  const link = Object.assign(document.createElement('a'), { download: 'output.txt', href: URL.createObjectURL(new Blob([text])) });
  link.click();
  URL.revokeObjectURL(link.href);
}

function WholeCall({ url, onClose }: { url: string; onClose: () => void }): JSX.Element {
  const call = useResource<Schemas['ToolCall']>(url);
  return (
    <Dialog wide title="The whole output" onClose={onClose}>
      <Loaded from={call}>
        {({ name, input, output }) => (
          <>
            <div class="fold-body whole"><Input tool={name} input={input} /><Output text={output ?? ''} /></div>
            <div class="row">
              <span class="grow muted small">{(output?.length ?? 0) > SHOWN_MAX && 'This is its beginning. Download it for the rest.'}</span>
              <CopyButton label="Copy the output" text={output ?? ''} />
              <Button icon={Download} onClick={() => save(output ?? '')}>Download</Button>
            </div>
          </>
        )}
      </Loaded>
    </Dialog>
  );
}

function Pending({ conversation }: { conversation: string }): JSX.Element {
  return work.value[conversation]?.pending ? <Badge tone="warning">Waiting</Badge> : <Spinner label="Running" />;
}

interface Props {
  name: string;
  call: Call;
  conversation: string;
  turnId: string;
  running: boolean;
}

export function ToolRow({ name, call: { id, name: tool, input, live, result }, conversation, turnId, running }: Props): JSX.Element {
  const [label, icon] = TOOLS.get(tool.toLowerCase()) ?? [tool.replace(/^mcp__(.+?)__/, '$1: '), Wrench];
  const literal = textOf(input, ...LITERAL);
  const subject = literal ?? textOf(input, ...PROSE);
  const edited = result?.isError === false && changeOf(tool, input) !== undefined;
  // Its receipt is JSON for the model, and the task's card says the same.
  const delegated = result?.isError === false && tool === 'muster_delegate';
  const exitCode = result?.details?.exitCode;
  const url = path`/api/v1/conversations/${conversation}/calls/${id}` + query({ turnId });

  let status;
  if (!result && running) status = <Pending conversation={conversation} />;
  if (result?.isError) status = <Badge tone="danger">{typeof exitCode === 'number' ? `Exit ${exitCode}` : 'Failed'}</Badge>;
  if (result?.isError && result.content.startsWith('The user denied this call')) status = <Badge>Denied</Badge>;

  if (tool === 'ask_user') {
    return (
      <Fold name={name} icon={icon} label={label} status={result ? undefined : status} initially={result !== undefined}>
        <div class="fold-prose"><Markdown text={subject ?? ''} /></div>
        {result && <p class="fold-text">{result.isError ? result.content : <><span class="muted">You answered: </span>{result.content}</>}</p>}
      </Fold>
    );
  }
  return (
    <Fold
      name={name} icon={icon} label={label} subject={subject} literal={literal !== undefined} status={status}
      initially={live !== '' || (edited && label === 'Edit')}
    >
      <Input tool={tool} input={input} shown={subject && subject.length <= SUBJECT_FITS ? subject : undefined} />
      {live && <Output live text={live} />}
      {result && !edited && !delegated && <Output text={result.content || 'No output.'} />}
      {(result?.details?.truncated ?? result?.details?.keptInput) && (
        <div class="fold-foot row">
          <span class="grow">This was cut short.</span>
          <Button small onClick={() => openDialog((close) => <WholeCall url={url} onClose={close} />)}>Show all</Button>
        </div>
      )}
    </Fold>
  );
}
