#!/usr/bin/env node
// A mock model provider: OpenAI chat completions over SSE, on loopback only.
// Each request is scripted by a "[mock key=value ...]" directive in the user's text.
// README.md lists the keys.

import http from 'node:http';
import { parseArgs } from 'node:util';
import { nowUs, stamp } from './stamp.mjs';

const { values: flags } = parseArgs({
  options: { port: { type: 'string', default: '9900' }, log: { type: 'boolean' } },
});

const FLOOD_BATCH = 32; // deltas per write when unpaced; each is still its own HTTP chunk
const MARKDOWN = `The **totals** drifted because each line was rounded before it was added. \`total()\` now rounds once, as
[the manual](https://example.org/rounding) asks, and the tests cover invoices of any length.

- Prices keep their full precision.
- Only the sum is rounded.

\`\`\`python
def total(items):
    return round(sum(item.price for item in items), 2)
\`\`\`

`.match(/.{1,20}/gs).map((content) => JSON.stringify({ content }));
const stats = { requests: 0, open: 0, completed: 0, abandoned: 0, deltas: 0 };
const attempts = new Map(); // directive -> requests seen, for times=K

// The last directive in the latest user message that has one.
function findDirective(messages) {
  for (const { role, content } of [...messages].reverse()) {
    if (role !== 'user') continue;
    const text = Array.isArray(content) ? content.map((part) => part.text ?? '').join('') : content;
    const match = [...String(text).matchAll(/\[mock ([^\]]*)\]/g)].at(-1);
    if (match) return match[1];
  }
  return '';
}

function makePlan({ messages, model }) {
  const directive = findDirective(messages);
  const keys = Object.fromEntries(directive.split(' ').map((pair) => pair.split('=')));
  let faulty = !keys.only || keys.only === model;
  if (faulty && keys.times) {
    attempts.set(directive, (attempts.get(directive) ?? 0) + 1);
    faulty = attempts.get(directive) <= Number(keys.times);
  }
  const fault = (name) => (faulty && name in keys ? Number(keys[name]) : Infinity);
  const toolHasRun = messages.findLastIndex((m) => m.role === 'tool') >
    messages.findLastIndex((m) => m.role === 'user');
  return {
    directive,
    n: Number(keys.n ?? 8),
    rate: Number(keys.rate ?? 0),
    padding: '.'.repeat(Number(keys.pad ?? 0)),
    think: 'think' in keys,
    markdown: 'markdown' in keys,
    status: fault('status'),
    cut: fault('cut'),
    stall: fault('stall'),
    tool: keys.tool && !toolHasRun
      ? { name: keys.tool, arguments: Buffer.from(keys.args ?? '', 'base64url').toString() || '{}' }
      : null,
  };
}

function stream(res, plan, model) {
  const head = `{"id":"chatcmpl-${stats.requests}","object":"chat.completion.chunk",` +
    `"created":${Math.floor(Date.now() / 1000)},"model":${JSON.stringify(model)}`;
  // HTTP chunks are framed here, not by res.write, so that many can share one system call.
  const chunk = (data) => `${(Buffer.byteLength(data) + 8).toString(16)}\r\ndata: ${data}\n\n\r\n`;
  const choice = (delta, reason = 'null') =>
    chunk(`${head},"choices":[{"index":0,"delta":${delta},"finish_reason":${reason}}]}`);
  const { socket } = res;

  function finish(reason) {
    const usage = { prompt_tokens: 10, completion_tokens: plan.n, total_tokens: plan.n + 10 };
    socket.write(choice('{}', `"${reason}"`) +
      chunk(`${head},"choices":[],"usage":${JSON.stringify(usage)}}`) + chunk('[DONE]'));
    res.end();
  }

  stats.open++;
  res.on('close', () => {
    stats.open--;
    stats[res.writableEnded ? 'completed' : 'abandoned']++;
  });
  res.writeHead(200, { 'content-type': 'text/event-stream', 'transfer-encoding': 'chunked' });
  res.flushHeaders();
  socket.write(choice('{"role":"assistant","content":""}'));

  if (plan.tool) {
    const call = { index: 0, id: `call_${stats.requests}`, type: 'function', function: plan.tool };
    socket.write(choice(JSON.stringify({ tool_calls: [call] })));
    return finish('tool_calls');
  }

  const last = Math.min(plan.n, plan.cut, plan.stall);
  const startUs = nowUs();
  let sent = 0;
  (function pump() {
    if (socket.destroyed) return;
    const now = nowUs();
    // A paced stream keeps its schedule even if the server stops reading, so that a
    // server's pause shows up as latency instead of slowing the clock.
    const due = plan.rate ? Math.floor(((now - startUs) * plan.rate) / 1e6) + 1 : sent + FLOOD_BATCH;
    let out = '';
    for (; sent < Math.min(due, last); sent++, stats.deltas++) {
      if (plan.think) out += choice('{"reasoning_content":"hm"}');
      out += choice(plan.markdown ? MARKDOWN[sent % MARKDOWN.length] : `{"content":"${stamp(sent, now, plan.padding)}"}`);
    }
    const hasRoom = socket.write(out);
    if (sent === plan.cut) socket.end();
    else if (sent === plan.stall) return; // silent until the server hangs up
    else if (sent === last) finish('stop');
    else if (plan.rate) setTimeout(pump, Math.ceil((startUs + (sent * 1e6) / plan.rate - now) / 1000));
    else if (hasRoom) setImmediate(pump);
    else socket.once('drain', pump);
  })();
}

function reply(res, status, body) {
  res.writeHead(status, { 'content-type': 'application/json' });
  res.end(JSON.stringify(body));
}

async function handle(req, res) {
  if (req.url === '/stats') return reply(res, 200, stats);
  if (req.url.endsWith('/models')) {
    return reply(res, 200, { object: 'list', data: [{ id: 'mock', object: 'model' }] });
  }
  if (!req.url.endsWith('/chat/completions')) {
    return reply(res, 404, { error: { message: 'not found' } });
  }
  const raw = Buffer.concat(await req.toArray());
  const body = JSON.parse(raw);
  if (!body.stream) throw new Error('only "stream": true is supported');
  const plan = makePlan(body);
  stats.requests++;
  if (flags.log) {
    console.log(JSON.stringify({
      at_us: nowUs(), model: body.model, bytes: raw.length,
      roles: body.messages.map((m) => m.role).join(), directive: plan.directive,
    }));
  }
  if (plan.status === Infinity) return stream(res, plan, body.model ?? 'mock');
  reply(res, plan.status, { error: { message: `mock failure ${plan.status}`, type: 'mock_error' } });
}

const server = http.createServer({ keepAliveTimeout: 60_000 }, (req, res) => {
  handle(req, res).catch((error) => {
    if (res.headersSent) res.destroy();
    else reply(res, 400, { error: { message: error.message } });
  });
});
server.listen({ host: '127.0.0.1', port: Number(flags.port), backlog: 4096 }, () => {
  console.error(`mock provider: http://127.0.0.1:${server.address().port}/v1`);
});
