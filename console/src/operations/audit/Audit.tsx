import { ChevronLeft, ChevronRight, RotateCw, ScrollText } from 'lucide-preact';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { query } from '../../server/api';
import { useResource } from '../../server/hooks';
import { agents } from '../../server/live';
import type { Schemas } from '../../server/types';
import { Button } from '../../ui/Button';
import { Empty, Loaded } from '../../ui/Empty';
import { Field, valuesOf, type Values } from '../../ui/Field';
import { time } from '../../ui/format';
import { Badge } from '../../ui/Notice';
import { Section, Table } from '../../ui/Page';
import { capital, VERBATIM } from '../parts';
import { detailOf, wordsOf, type AuditRecord } from './wording';
import './audit.css';

const PAGE_ROWS = 25;
const KINDS = { '': 'Everything', admin: 'Changes', approval: 'Approvals', login: 'Refused logins', host: 'Refused hosts' };

function Row({ record }: { record: AuditRecord }): JSX.Element {
  const { firstAt, lastAt, actor, agent, outcome, count } = record;
  const [words, subject] = wordsOf(record);
  const tone = outcome === 'done' || outcome === 'allowed' ? 'neutral' : outcome === 'unknown' ? 'warning' : 'danger';
  return (
    <tr>
      <td class="muted"><time dateTime={firstAt} title={firstAt}>{time(firstAt)}</time></td>
      <td title={record.action}>
        {words} {subject && <bdi>{subject}</bdi>}
        <p class="muted small">{detailOf(record)}</p>
      </td>
      <td>{agent}</td>
      <td class="muted">{actor.replace(/^device:/, 'device ')}</td>
      <td title={count > 1 ? `Last on ${time(lastAt)}` : undefined}>
        <Badge tone={tone}>{capital(outcome)}{count > 1 && ` ×${count.toLocaleString()}`}</Badge>
      </td>
    </tr>
  );
}

function Filters({ onChange }: { onChange: (values: Values) => void }): JSX.Element {
  return (
    <form class="audit-filters" onChange={({ currentTarget }) => onChange(valuesOf(currentTarget))} onSubmit={(event) => event.preventDefault()}>
      <Field label="Kind">
        <select name="kind">{Object.entries(KINDS).map(([kind, words]) => <option key={kind} value={kind}>{words}</option>)}</select>
      </Field>
      {/* Typed, since the log also has agents that were deleted. */}
      <Field label="Agent"><input name="agent" list="audit-agents" placeholder="Any" {...VERBATIM} /></Field>
      <datalist id="audit-agents">{agents.value.map(({ id, name }) => <option key={id} value={name} />)}</datalist>
      <Field label="Since (UTC)"><input name="since" type="date" /></Field>
    </form>
  );
}

export function Audit(): JSX.Element {
  const [{ filters, cursors }, setView] = useState<{ filters: Values; cursors: number[] }>({ filters: {}, cursors: [] });
  const page = useResource<Schemas['AuditPage']>(`/api/v1/audit${query({ ...filters, before: cursors.at(-1), limit: PAGE_ROWS })}`);
  const next = page.data?.next;

  return (
    <Section
      title="Audit log" about="Changes, approvals, refused logins and refused hosts. It holds no secrets and no messages."
      actions={<Button icon={RotateCw} onClick={page.reload}>Refresh</Button>}
    >
      <Filters onChange={(values) => setView({ filters: values, cursors: [] })} />
      <Loaded from={page}>
        {({ items }) => (items.length === 0 ? <Empty icon={ScrollText} title="No such record">Try other filters.</Empty> : (
          <div class="audit">
            <Table label="Records">
              <thead><tr><th>When</th><th>What</th><th>Agent</th><th>By</th><th>Outcome</th></tr></thead>
              <tbody>{items.map((record) => <Row key={record.id} record={record} />)}</tbody>
            </Table>
          </div>
        ))}
      </Loaded>
      {(cursors.length > 0 || next !== undefined) && (
        <div class="row">
          <span class="grow muted small" role="status">Page {cursors.length + 1}</span>
          <Button icon={ChevronLeft} disabled={cursors.length === 0} onClick={() => setView({ filters, cursors: cursors.slice(0, -1) })}>Newer</Button>
          <Button icon={ChevronRight} disabled={!next} onClick={() => next && setView({ filters, cursors: [...cursors, next] })}>Older</Button>
        </div>
      )}
    </Section>
  );
}
