import { Circle, CircleCheck, CircleDot, ListChecks } from 'lucide-preact';
import type { JSX } from 'preact';
import type { Step } from './events';
import { Fold } from './Fold';

function Mark({ status }: Pick<Step, 'status'>): JSX.Element {
  if (status === 'completed') return <CircleCheck size={15} role="img" aria-label="Done" />;
  if (status === 'in_progress') return <CircleDot size={15} role="img" aria-label="In progress" />;
  return <Circle size={15} role="img" aria-label="To do" />;
}

export function Plan({ name, steps, superseded }: { name: string; steps: Step[]; superseded: boolean }): JSX.Element {
  const done = steps.filter(({ status }) => status === 'completed').length;
  return (
    <Fold name={name} icon={ListChecks} label="Plan" subject={`${done} of ${steps.length} done`} initially={!superseded && steps.length > 0}>
      <ol class="plan">
        {steps.map(({ content, status }, index) => <li key={index} data-status={status}><Mark status={status} />{content}</li>)}
      </ol>
    </Fold>
  );
}
