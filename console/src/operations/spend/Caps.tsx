import type { JSX } from 'preact';
import { query } from '../../server/api';
import { useResource } from '../../server/hooks';
import type { Schemas } from '../../server/types';
import { Loaded } from '../../ui/Empty';
import { time } from '../../ui/format';
import { Section, Table } from '../../ui/Page';
import { amountText, lastDays, readReport, seriesOf, type Measure, type Report } from './report';

/** Each takes a request of its own. */
const AGENTS_SHOWN = 8;
const EVERY_MS = 15_000;
const NEARLY = 0.8;

function Use({ used, cap, measure }: { used: number; cap: number | string | null; measure: Measure }): JSX.Element {
  const share = used >= Number(cap) ? 1 : used / Number(cap);
  return (
    <td>
      {amountText(used, measure)} <span class="muted">{cap === null ? '(no cap)' : `of ${amountText(Number(cap), measure)}`}</span>
      <div class="spend-meter" data-nearly={share >= NEARLY} data-capped={cap !== null}><div style={{ width: `${100 * share}%` }} /></div>
    </td>
  );
}

function Row({ name, budget }: { name: string; budget: Schemas['Budget'] }): JSX.Element {
  return (
    <tr>
      <th scope="row">{name}</th>
      <Use measure="cost" used={Number(budget.knownCost)} cap={budget.costCap} />
      <Use measure="tokens" used={budget.tokens} cap={budget.tokenCap} />
    </tr>
  );
}

function AgentRow({ agent, since }: { agent: string; since: string }): JSX.Element | null {
  const budget = useResource<Report>(`/api/v1/usage${query({ agent, since })}`, { on: ['agent'], everyMs: EVERY_MS }).data?.today.agent;
  return budget ? <Row name={agent} budget={budget} /> : null;
}

export function Caps(): JSX.Element {
  const report = useResource(`/api/v1/usage${query({ by: 'agent', since: lastDays(1)[0] })}`, { read: readReport, everyMs: EVERY_MS });
  return (
    <Loaded from={report}>
      {({ rows, today }) => (
        <Section
          title="Today"
          about={`Spent or reserved, against the daily caps, which reset on ${time(today.resetsAt)}.${
            rows.length > AGENTS_SHOWN ? ` These are the ${AGENTS_SHOWN} busiest agents.` : ''}`}
        >
          <div class="spend-table spend-caps">
            <Table label="Today’s use">
              <thead><tr><th>Who</th><th>Cost</th><th>Tokens</th></tr></thead>
              <tbody>
                <Row name="Whole server" budget={today.server} />
                {seriesOf(rows, 'agent', 'tokens').slice(0, AGENTS_SHOWN).map(({ name }) => <AgentRow key={name} agent={name} since={today.day} />)}
              </tbody>
            </Table>
          </div>
        </Section>
      )}
    </Loaded>
  );
}
