// What a conversation has used: a figure in the composer, which opens the rest.
import { Gauge } from 'lucide-preact';
import type { JSX } from 'preact';
import { query } from '../../server/api';
import { useResource } from '../../server/hooks';
import { conversations, statistics } from '../../server/live';
import type { Conversation, Schemas, Statistics } from '../../server/types';
import { Button } from '../../ui/Button';
import { Dialog, openDialog } from '../../ui/Dialog';
import { Loaded } from '../../ui/Empty';
import { count, dollars, duration } from '../../ui/format';

const RING = 2 * Math.PI * 6;

function statisticsOf(id: string): Statistics {
  return statistics.value[id] ?? conversations.value[id]?.statistics ?? {};
}

/** A row without a value is left out. */
function Figures({ title, rows }: { title: string; rows: Record<string, string | number | undefined> }): JSX.Element {
  return (
    <section>
      <h3>{title}</h3>
      <dl>
        {Object.entries(rows).map(([name, value]) => value !== undefined && (
          <div key={name}><dt class="muted">{name}</dt><dd>{value.toLocaleString()}</dd></div>
        ))}
      </dl>
    </section>
  );
}

function costOf({ cost, knownCost }: Schemas['Usage']): string {
  if (cost !== null) return dollars(Number(cost));
  return Number(knownCost) > 0 ? `At least ${dollars(Number(knownCost))}` : 'No price known';
}

function brief(ms: number | undefined): string | undefined {
  if (ms === undefined) return undefined;
  return ms < 10_000 ? `${(ms / 1000).toFixed(1)}s` : duration(ms);
}

function UsageDialog({ id, onClose }: { id: string; onClose: () => void }): JSX.Element {
  const report = useResource<Schemas['UsageReport']>(`/api/v1/usage${query({ conversation: id })}`, { everyMs: 5000 });
  const { turns, steps, llmMs, toolMs, ttftMs = 0, ttftSteps, decodeMs, decodeTokens = 0, contextUsed, contextSize } = statisticsOf(id);
  return (
    <Dialog title="Usage" onClose={onClose}>
      {contextUsed !== undefined && (
        <div class="usage-context">
          <div class="row">
            <h3 class="grow">Context</h3>
            <span>{count(contextUsed)}{contextSize ? ` of ${count(contextSize)}` : ''} tokens</span>
          </div>
          {Boolean(contextSize) && <progress aria-label="Context used" value={contextUsed} max={contextSize} />}
        </div>
      )}
      <div class="usage-figures">
        <Loaded from={report}>
          {({ total }) => (
            <Figures
              title="Tokens and cost"
              rows={{
                Input: total.inputTokens, Output: total.outputTokens, 'Read from cache': total.cacheReadTokens,
                'Written to cache': total.cacheWriteTokens, 'Model calls': total.calls, Cost: costOf(total),
              }}
            />
          )}
        </Loaded>
        <Figures
          title="Work"
          rows={{
            Turns: turns ?? 0, 'Tool calls': steps ?? 0, 'Time in the model': brief(llmMs), 'Time in tools': brief(toolMs),
            'First text, on average': brief(ttftSteps ? ttftMs / ttftSteps : undefined),
            'Tokens a second': decodeMs ? Math.round(1000 * decodeTokens / decodeMs) : undefined,
          }}
        />
      </div>
      <p class="muted small">Tokens and cost include this conversation's sub-agents.</p>
    </Dialog>
  );
}

export function Usage({ conversation: { id } }: { conversation: Conversation }): JSX.Element | null {
  const { turns, inputTokens = 0, outputTokens = 0, contextUsed = 0, contextSize } = statisticsOf(id);
  const tokens = inputTokens + outputTokens;
  const share = contextSize ? Math.min(1, contextUsed / contextSize) : undefined;
  if (!turns && tokens === 0) return null;
  return (
    <Button
      small kind="quiet" title={share === undefined ? undefined : `${Math.round(100 * share)}% of the context is used`}
      onClick={() => openDialog((close) => <UsageDialog id={id} onClose={close} />)}
    >
      {share === undefined ? <Gauge size={14} aria-hidden /> : (
        <svg class="usage-ring" width={16} height={16} viewBox="0 0 16 16" aria-hidden>
          <circle cx={8} cy={8} r={6} />
          <circle cx={8} cy={8} r={6} stroke-dasharray={`${share * RING} ${RING}`} />
        </svg>
      )}
      <span class="unseen">Usage: </span>
      <span class="composer-detail">{count(tokens)} tokens</span>
    </Button>
  );
}
