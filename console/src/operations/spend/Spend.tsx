import { ChartColumn } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { query } from '../../server/api';
import { useResource } from '../../server/hooks';
import { Empty, Loaded } from '../../ui/Empty';
import { count } from '../../ui/format';
import { Notice } from '../../ui/Notice';
import { Section, Table } from '../../ui/Page';
import { capital, plural } from '../parts';
import { Caps } from './Caps';
import { Chart, Swatch } from './Chart';
import { costText, dayName, groups, lastDays, readReport, seriesOf, sum, type Measure, type Report, type Split, type Usage } from './report';
import './spend.css';

const TOKENS: [string, (row: Usage) => number][] = [
  ['Input', (row) => row.inputTokens],
  ['Output', (row) => row.outputTokens],
  ['Cache read', (row) => row.cacheReadTokens],
  ['Cache write', (row) => row.cacheWriteTokens],
];

function Line({ rows, children }: { rows: Usage[]; children: ComponentChildren }): JSX.Element {
  return (
    <tr>
      <th scope="row"><div class="row">{children}</div></th>
      <td class="number">{sum(rows, (row) => row.calls).toLocaleString()}</td>
      {TOKENS.map(([title, value]) => <td key={title} class="number">{count(sum(rows, value))}</td>)}
      <td class="number">{costText(rows)}</td>
    </tr>
  );
}

function Ledger({ by, total, children }: { by: string; total: Usage; children: ComponentChildren }): JSX.Element {
  return (
    <div class="spend-table">
      <Table label={`Spend by ${by}`}>
        <thead>
          <tr>
            <th>{capital(by)}</th>
            {['Calls', ...TOKENS.map(([title]) => title), 'Cost'].map((title) => <th key={title} class="number">{title}</th>)}
          </tr>
        </thead>
        <tbody>{children}</tbody>
        <tfoot><Line rows={[total]}>Total</Line></tfoot>
      </Table>
    </div>
  );
}

function History({ report, days, split, measure }: { report: Report; days: string[]; split: Split; measure: Measure }): JSX.Element {
  const { rows, total } = report;
  if (rows.length === 0) return <Empty icon={ChartColumn} title="Nothing spent">No model was called in these days.</Empty>;
  const series = seriesOf(rows, split, measure);
  return (
    <>
      {report.hasMore && <Notice tone="warning">There is too much to show: the earliest days count only in the total.</Notice>}
      <Chart days={days} series={series} measure={measure} />
      <Ledger by={split} total={total}>
        {series.map((each) => <Line key={each.name} rows={each.rows}><Swatch colour={each.colour} />{each.name}</Line>)}
      </Ledger>
      {total.unpricedCalls > 0 && (
        <p class="muted small">No price is known for {plural(total.unpricedCalls, 'call')}. To give a model one, see muster-prices(5).</p>
      )}
      {total.estimatedCalls > 0 && (
        <p class="muted small">~ marks an estimate: the provider gave no count for {plural(total.estimatedCalls, 'call')}.</p>
      )}
      <details class="record-more">
        <summary>Show each day</summary>
        <Ledger by="day" total={total}>{[...groups(rows, 'day')].map(([day, own]) => <Line key={day} rows={own}>{dayName(day)}</Line>)}</Ledger>
      </details>
    </>
  );
}

export function Spend(): JSX.Element {
  const [length, setLength] = useState(30);
  const [split, setSplit] = useState<Split>('agent');
  const [chosen, setMeasure] = useState<Measure>();
  const days = lastDays(length);
  // Not polled: the journal waits while it reads every turn of these days.
  const report = useResource(`/api/v1/usage${query({ by: `day-${split}`, since: days[0] })}`, { read: readReport });
  const measure = chosen ?? (report.data?.total.calls && Number(report.data.total.knownCost) === 0 ? 'tokens' : 'cost');

  const controls = (
    <div class="spend-controls row">
      <select class="input" aria-label="Measure" value={measure} onChange={({ currentTarget }) => setMeasure(currentTarget.value as Measure)}>
        <option value="cost">Cost</option>
        <option value="tokens">Tokens</option>
      </select>
      <select class="input" aria-label="Split" value={split} onChange={({ currentTarget }) => setSplit(currentTarget.value as Split)}>
        <option value="agent">By agent</option>
        <option value="model">By model</option>
      </select>
      <select class="input" aria-label="Period" value={length} onChange={({ currentTarget }) => setLength(Number(currentTarget.value))}>
        {[7, 30, 90].map((each) => <option key={each} value={each}>{each} days</option>)}
      </select>
    </div>
  );
  return (
    <>
      <Caps />
      <Section title="Spend by day" about="In US dollars, by UTC days. The provider’s invoice is the authority." actions={controls}>
        <Loaded from={report}>{(data) => <History report={data} days={days} split={split} measure={measure} />}</Loaded>
      </Section>
    </>
  );
}
