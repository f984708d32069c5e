// Stacked bars. Widths are percentages and there is no viewBox, so the text keeps its size at any width.
import type { JSX } from 'preact';
import { amount, amountText, dayName, groups, SHARED_COLOUR, type Measure, type Series } from './report';

const TOP = 10;
const HEIGHT = 190;
const LABELS = 5;

/** 1, 2 or 5 times a power of ten, so that four steps or fewer pass the peak. */
function stepFor(peak: number): number {
  const power = 10 ** Math.floor(Math.log10(peak / 4));
  return power * ([1, 2, 5].find((factor) => 4 * factor * power >= peak) ?? 10);
}

function layersOf(series: Series[]): Series[] {
  const rest = series.slice(SHARED_COLOUR);
  if (rest.length <= 1) return series;
  return [...series.slice(0, SHARED_COLOUR), { name: `${rest.length} others`, rows: rest.flatMap(({ rows }) => rows), colour: SHARED_COLOUR }];
}

export function Swatch({ colour }: { colour: number }): JSX.Element {
  return <span class="spend-swatch" style={{ background: `var(--series-${colour})` }} />;
}

export function Chart({ days, series, measure }: { days: string[]; series: Series[]; measure: Measure }): JSX.Element {
  const layers = layersOf(series).map((layer) => ({ ...layer, byDay: groups(layer.rows, 'day') }));
  const bars = days.map((day) => {
    let top = 0;
    const pieces = layers.map(({ name, colour, byDay }) => {
      const value = amount(byDay.get(day) ?? [], measure);
      return { name, colour, value, top: (top += value) };
    });
    return { day, top, pieces: pieces.filter(({ value }) => value > 0) };
  });
  const peak = Math.max(...bars.map(({ top }) => top)) || 4;
  const step = stepFor(peak);
  const steps = Math.ceil(peak / step);
  const ticks = Array.from({ length: steps + 1 }, (_, i) => i * step);
  const y = (value: number): number => TOP + HEIGHT * (1 - value / (steps * step));
  const x = (slots: number): string => `${100 * slots / days.length}%`;
  const labelEvery = Math.ceil(days.length / LABELS);

  return (
    <div class="card stack">
      <div class="spend-chart" role="img" aria-label={`A chart of ${measure} by day. The tables below have its figures.`}>
        <svg>
          {ticks.map((tick) => <text key={tick} x="100%" y={y(tick)} dx={-8} dy={4} text-anchor="end">{amountText(tick, measure)}</text>)}
        </svg>
        <svg>
          {ticks.map((tick) => <line key={tick} x1="0" x2="100%" y1={y(tick)} y2={y(tick)} />)}
          {bars.map(({ day, pieces }, i) => (
            <g key={day}>
              {pieces.map(({ name, colour, value, top }) => (
                <rect
                  key={colour} x={x(i + 0.15)} width={x(0.7)} y={y(top)} height={y(0) - y(value)}
                  style={{ fill: `var(--series-${colour})` }}
                >
                  <title>{`${dayName(day)}, ${name}: ${amountText(value, measure)}`}</title>
                </rect>
              ))}
              {(days.length - 1 - i) % labelEvery === 0 && <text x={x(i + 0.5)} y={y(0) + 18} text-anchor="middle">{dayName(day)}</text>}
            </g>
          ))}
        </svg>
      </div>
      <ul class="spend-legend small">
        {layers.map(({ name, colour }) => <li key={colour} class="row"><Swatch colour={colour} /><span class="clip">{name}</span></li>)}
      </ul>
    </div>
  );
}
