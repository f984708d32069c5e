// The transcript's reducer by itself, for the orders of events that a real server seldom gives.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { build } from '../../console/node_modules/vite/dist/node/index.js';

const entry = fileURLToPath(new URL('../../console/src/chat/transcript/log.ts', import.meta.url));
const [{ output: [{ code }] }] = await build({ configFile: false, logLevel: 'silent', build: { write: false, lib: { entry, formats: ['es'] } } });
const { EMPTY, rowsOf, withEntries, withMessages, withNewest, withOlder } = await import(`data:text/javascript,${encodeURIComponent(code)}`);

const say = (text) => ({ type: 'text_delta', text });
const response = (content) => ({ type: 'response', content });
const retry = (attempt) => ({ type: 'agent_retry', attempt, reason: 'cut' });
const shown = (log) => rowsOf(log).map(({ part }) => part.text ?? part.kind);

function entriesOf(turn, events, after = 0) {
  return [{ type: 'accepted' }, ...events.map((event) => ({ type: 'event', event })), { type: 'done', outcome: 'completed' }]
    .map((payload, index) => ({ seq: after + index + 1, msgId: turn, timestamp: 'now', payload }));
}

function messagesOf(turnId, events, status = 'completed') {
  const common = { turnId, origin: 'user', createdAt: 'now' };
  return [{ ...common, role: 'user', status: 'accepted', content: { text: turnId } }, { ...common, role: 'assistant', status, content: { events } }];
}

const CASES = {
  'a retry voids only what followed the last response': [
    [say('a'), response('a'), { type: 'thinking_delta', text: 'hm' }, say('b'), retry(1), say('c'), retry(2), say('d'), response('ad')],
    ['a', 'Retried the model, attempt 2', 'd']],
  'responses stand in for deltas that never came': [[response('a'), response('ab'), response('ab')], ['a', 'b']],
  'news in mid-sentence does not split it': [[say('a'), { type: 'delegation_note', text: 'news' }, say('b'), response('ab')], ['ab', 'news']],
  'an engine has plans, changes and sub-agents': [
    [{ type: 'tool_use_start', id: 'plan-1', name: 'task' }, { type: 'tool_result', id: 'plan-1', details: { todos: [{ content: 'x' }] } },
      { type: 'activity', id: 'x', phase: 'start', title: 'Look' }, { type: 'file_changed', files: ['a.c'] },
      { type: 'activity', id: 'x', phase: 'end', title: '' }, { type: 'engine_silent' }, { type: 'context_compacted', overflow: false }],
    ['plan', 'The engine’s sub-agent finished', 'changes', 'The engine was silent for long', 'Earlier messages were summarized for the model']],
  'an unknown event and a stray result are passed over': [[{ type: 'future' }, { type: 'tool_result', id: 'x' }, say('a')], ['a']],
};

for (const [name, [events, expected]] of Object.entries(CASES)) {
  test(`${name}, wherever the page ends and the stream begins`, () => {
    const entries = entriesOf('q', events);
    for (let count = 0; count <= events.length; count++) {
      const page = { items: messagesOf('q', events.slice(0, count), 'streaming'), nextCursor: null, throughSeq: count + 1 };
      const paged = withNewest(EMPTY, page);
      const copy = structuredClone(paged);
      assert.deepEqual(shown(withEntries(withEntries(paged, entries), entries)), ['q', ...expected]);
      assert.deepEqual(paged, copy);
    }
  });
}

test('a reset replaces what was known', () => {
  const log = withEntries(withEntries(EMPTY, entriesOf('lost', [say('a'), say('b')])), entriesOf('kept', [say('c')]), true);
  assert.equal(log.seq, 3);
  assert.deepEqual(shown(withMessages(log, { items: messagesOf('kept', []) })), ['kept', 'c']);
});

test('cached turns stay only if they lead up to the newest page, and older pages repeat none', () => {
  const page = (ids, nextCursor) => ({ items: ids.flatMap((id) => messagesOf(id, [])), nextCursor, throughSeq: 9 });
  const cached = withNewest(EMPTY, page(['2', '3'], 'x'));
  const joined = withNewest(cached, page(['3', '4'], 'y'));
  assert.deepEqual(shown(joined), ['2', '3', '4']);
  assert.deepEqual(shown(withOlder(joined, page(['1', '2'], null))), ['1', '2', '3', '4']);
  assert.deepEqual(shown(withNewest(cached, page(['5', '6'], 'z'))), ['5', '6']);
});
