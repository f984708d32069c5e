import { FileText } from 'lucide-preact';
import type { JSX } from 'preact';
import { Markdown } from '../markdown/Markdown';
import type { Run } from '../transcript/events';
import { Fold } from '../transcript/Fold';
import type { Subagent } from './list';
import { openSubagent } from './SubagentDialog';
import { Summary } from './Summary';

interface Props {
  name: string;
  parent: string;
  run: Run;
  /** How it stands, for a run whose end is not in this turn. */
  now: Subagent | undefined;
}

export function SubagentCard({ name, parent, run, now }: Props): JSX.Element {
  const told = { ...run, type: run.subagentType, elapsedMs: run.endedAt ? Date.parse(run.endedAt) - Date.parse(run.startedAt) : undefined };
  return (
    <div class="subagent">
      <Summary facts={run.status ? told : now ?? told} onOpen={() => openSubagent(parent, run.subagentId, run.description)} />
      {!run.status && now?.question && <p class="subagent-more">{now.question}</p>}
      {run.report && (
        <div class="subagent-more">
          <Fold name={name} icon={FileText} label="Report"><div class="fold-prose"><Markdown text={run.report} /></div></Fold>
        </div>
      )}
    </div>
  );
}
