// The ledger's rows, summed for the chart and the table. Days are UTC's, as the caps' are.
import { api } from '../../server/api';
import type { Schemas } from '../../server/types';
import { count, dollars } from '../../ui/format';

export type Report = Schemas['UsageReport'];
export type Usage = Schemas['Usage'];
export type Split = 'agent' | 'model';
export type Measure = 'cost' | 'tokens';

export interface Series {
  name: string;
  rows: Usage[];
  /** The last colour is shared by all that have none of their own. */
  colour: number;
}

const DAY_MS = 86_400_000;
const ROWS_MAX = 20_000;
export const SHARED_COLOUR = 5;

const dayFormat = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric', timeZone: 'UTC' });

export function dayName(day: string): string {
  return dayFormat.format(new Date(day));
}

/** Oldest first, up to today. */
export function lastDays(length: number): string[] {
  return Array.from({ length }, (_, i) => new Date(Date.now() - (length - 1 - i) * DAY_MS).toISOString().slice(0, 10));
}

/** hasMore stays true only past ROWS_MAX. */
export async function readReport(url: string, signal: AbortSignal): Promise<Report> {
  const rows: Usage[] = [];
  for (;;) {
    const page = await api.get<Report>(`${url}&offset=${rows.length}`, signal);
    rows.push(...page.rows);
    if (!page.hasMore || rows.length >= ROWS_MAX) return { ...page, rows };
  }
}

export function sum(rows: Usage[], value: (row: Usage) => number): number {
  return rows.reduce((total, row) => total + value(row), 0);
}

export function amount(rows: Usage[], measure: Measure): number {
  // In whole billionths, as the ledger has them, so that no sum is a cent off.
  if (measure === 'cost') return sum(rows, (row) => Math.round(Number(row.knownCost) * 1e9)) / 1e9;
  return sum(rows, (row) => row.inputTokens + row.outputTokens + row.cacheReadTokens + row.cacheWriteTokens);
}

export function amountText(value: number, measure: Measure): string {
  if (measure === 'tokens') return count(value);
  return value > 0 && value < 0.0001 ? `<${dollars(0.0001)}` : dollars(value);
}

/** A cost that is not known never shows as nothing. */
export function costText(rows: Usage[]): string {
  const unpriced = sum(rows, (row) => row.unpricedCalls);
  if (unpriced > 0 && unpriced === sum(rows, (row) => row.calls)) return 'Unknown';
  const about = rows.some((row) => row.estimatedCalls > 0) ? '~' : '';
  return about + amountText(amount(rows, 'cost'), 'cost') + (unpriced > 0 ? ' + unknown' : '');
}

export function groups(rows: Usage[], key: Split | 'day'): Map<string, Usage[]> {
  const found = new Map<string, Usage[]>();
  for (const row of rows) {
    const name = row[key] ?? '';
    if (!found.get(name)?.push(row)) found.set(name, [row]);
  }
  return found;
}

/** The largest first. */
export function seriesOf(all: Usage[], split: Split, measure: Measure): Series[] {
  return [...groups(all, split)]
    .sort(([, a], [, b]) => amount(b, measure) - amount(a, measure))
    .map(([name, rows], i) => ({ name, rows, colour: Math.min(i, SHARED_COLOUR) }));
}
