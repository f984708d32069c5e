// Drives turns whose replies come from mock-provider.mjs, and checks and times them.

import { randomUUID } from 'node:crypto';
import http from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { sampleTree } from './proctree.mjs';
import { StampReader, nowUs } from './stamp.mjs';
import { connect } from './websocket.mjs';

export const DEFAULTS = {
  mode: 'legacy',
  ws: 'ws://127.0.0.1:9200/ws/chat',
  api: 'http://127.0.0.1:9300',
  provider: 'http://127.0.0.1:9900/v1',
  model: 'mock',
  'chat-token': '',
  'api-token': '',
  agents: '',
  pid: 0,
  conversations: 16,
  concurrency: 0,
  turns: 1,
  warmup: 1,
  deltas: 2000,
  rate: 0,
  'ramp-ms': 0,
  'sample-ms': 0,
};

// A conversation is { turn(text, onText, onEvent), close() }. A turn settles at its end.

async function createConversation(opt, agentId) {
  const res = await fetch(`${opt.api}/mobile/v1/conversations`, {
    method: 'POST',
    headers: { authorization: `Bearer ${opt['api-token']}`, 'content-type': 'application/json' },
    body: JSON.stringify({ agentId, requestId: randomUUID() }),
  });
  if (!res.ok) throw new Error(`POST /mobile/v1/conversations: HTTP ${res.status}`);
  return (await res.json()).id;
}

export function openSocket(opt, handlers) {
  const url = new URL(opt.ws);
  if (opt['chat-token']) url.searchParams.set('token', opt['chat-token']);
  return connect(url, { ...handlers, ca: opt.ca, headers: opt.headers });
}

export async function openGateway(opt, agentId) {
  const resumable = opt.mode === 'resumable';
  const conversationId = resumable ? await createConversation(opt, agentId) : randomUUID();
  let turn = null;
  let closed = null;
  let lastSeq = 0;

  function onFrame(frame) {
    if (!turn || frame.id !== turn.id) return;
    if (frame.type === 'error') return turn.reject(new Error(`error frame: ${frame.error}`));
    if (frame.event?.type === 'subagent_progress') return; // it alone has no seq
    if (resumable) {
      if (!(frame.seq > lastSeq)) return turn.reject(new Error('seq missing or not increasing'));
      lastSeq = frame.seq;
      turn.accepted ||= frame.type === 'accepted';
      if (!turn.accepted) return turn.reject(new Error(`"${frame.type}" before "accepted"`));
    }
    if (frame.type === 'done') turn.resolve();
    else if (frame.event?.type === 'text_delta') turn.onText(frame.event.text);
    else if (frame.event?.type === 'error') turn.reject(new Error(`error event: ${frame.event.error}`));
    else if (frame.event) turn.onEvent?.(frame.event);
  }

  const ws = await openSocket(opt, {
    onText: (text) => onFrame(JSON.parse(text)),
    onClose: (code) => {
      closed = new Error(`socket closed (${code})`);
      turn?.reject(closed);
    },
  });
  const run = (text, onText = () => {}, onEvent) => new Promise((resolve, reject) => {
    if (closed) return reject(closed);
    turn = { id: randomUUID(), accepted: false, onText, onEvent, resolve, reject };
    ws.send(JSON.stringify({
      type: 'message', id: turn.id, agentId, channelId: 'bench', conversationId, text,
      ...(resumable && { resumable }),
    }));
  });
  return { id: conversationId, socket: ws.socket, turn: run, close: ws.close };
}

// Plain chat completions: against the mock itself this measures the kit's own ceiling.
function openDirect(opt) {
  const url = `${opt.provider}/chat/completions`;
  const options = {
    method: 'POST',
    agent: new http.Agent({ keepAlive: true }),
    headers: { authorization: `Bearer ${opt['api-token']}`, 'content-type': 'application/json' },
  };
  const user = randomUUID();
  const turn = (text, onText) => new Promise((resolve, reject) => {
    const request = http.request(url, options, (res) => {
      if (res.statusCode !== 200) reject(new Error(`HTTP ${res.statusCode}`));
      let rest = '';
      res.setEncoding('utf8').on('end', resolve).on('error', reject).on('data', (data) => {
        const events = (rest + data).split('\n\n');
        rest = events.pop();
        for (const event of events) {
          if (!event.startsWith('data: {')) continue;
          const content = JSON.parse(event.slice(6)).choices?.[0]?.delta?.content;
          if (content) onText(content);
        }
      });
    });
    const messages = [{ role: 'user', content: text }];
    request.on('error', reject).end(JSON.stringify({ model: opt.model, user, stream: true, messages }));
  });
  return { turn, close: () => options.agent.destroy() };
}

async function runTurn(conversation, deltas, rate, tally) {
  const reader = new StampReader();
  const startUs = nowUs();
  let problem;
  try {
    await conversation.turn(`[mock n=${deltas} rate=${rate}]`, (text) => {
      const arrivedUs = nowUs();
      tally.frames++;
      reader.push(text, (sentUs) => {
        if (reader.count === 1) tally.firstDeltaUs.push(arrivedUs - startUs);
        tally.latencyUs.push(arrivedUs - sentUs);
      });
    });
    problem = reader.problem(deltas);
  } catch (error) {
    problem = error.message;
  }
  if (problem) tally.problems.push(problem);
  else tally.turnUs.push(nowUs() - startUs);
}

export async function runPhase(conversations, { concurrency, turns = 1, deltas = 8, rate = 0, rampMs }) {
  const tally = { frames: 0, latencyUs: [], firstDeltaUs: [], turnUs: [], problems: [] };
  const queue = [...conversations];
  const lanes = Math.min(concurrency || Infinity, queue.length);
  await Promise.all(Array.from({ length: lanes }, async (_, lane) => {
    // Each lane takes its first conversation before the ramp, so an early lane cannot take two.
    let conversation = queue.shift();
    if (rampMs) await sleep((rampMs * lane) / lanes);
    for (; conversation; conversation = queue.shift()) {
      for (let i = 0; i < turns; i++) await runTurn(conversation, deltas, rate, tally);
    }
  }));
  return tally;
}

const round = (value) => Math.round(value * 1000) / 1000;

export function percentilesMs(valuesUs) {
  const sorted = Float64Array.from(valuesUs).sort();
  const at = (q) => round(sorted[Math.ceil(q * sorted.length) - 1] / 1000);
  return sorted.length ? { p50: at(0.5), p99: at(0.99), max: at(1) } : null;
}

// One whole run. README.md describes the options and the report.
export async function measure(options) {
  const opt = { ...DEFAULTS, ...options };
  const agents = opt.agents.split(',');
  const conversations = [];
  for (let i = 0; i < opt.conversations; i++) {
    conversations.push(opt.mode === 'direct' ? openDirect(opt) : await openGateway(opt, agents[i % agents.length]));
  }
  const { concurrency, turns, deltas, rate } = opt;
  const warmup = await runPhase(conversations, { concurrency, turns: opt.warmup });
  if (warmup.problems.length) throw new Error(`warm-up: ${warmup.problems[0]}`);

  const before = opt.pid && await sampleTree(opt.pid);
  const samples = [];
  const sampler = opt.pid && opt['sample-ms'] &&
    setInterval(() => sampleTree(opt.pid).then((s) => samples.push(s), () => {}), opt['sample-ms']);
  const cpuStart = process.cpuUsage();
  const startUs = nowUs();
  const tally = await runPhase(conversations, { concurrency, turns, deltas, rate, rampMs: opt['ramp-ms'] });
  const wall = (nowUs() - startUs) / 1e6;
  const { user, system } = process.cpuUsage(cpuStart);
  const after = opt.pid && await sampleTree(opt.pid);
  clearInterval(sampler);
  for (const conversation of conversations) conversation.close();

  const delivered = tally.latencyUs.length;
  return {
    ok: tally.problems.length === 0,
    mode: opt.mode,
    conversations: opt.conversations,
    rate,
    turns_ok: tally.turnUs.length,
    turns_failed: tally.problems.length,
    problems: [...new Set(tally.problems)].slice(0, 5),
    wall_s: round(wall),
    deltas: delivered,
    frames: tally.frames,
    deltas_per_s: Math.round(delivered / wall),
    added_latency_ms: rate ? percentilesMs(tally.latencyUs) : null,
    first_delta_ms: percentilesMs(tally.firstDeltaUs),
    turn_ms: percentilesMs(tally.turnUs),
    client_cpu_s: round((user + system) / 1e6),
    server: opt.pid ? {
      processes: after.processes,
      cpu_s: round(after.cpu_s - before.cpu_s),
      cpu_ms_per_1000_deltas: round(((after.cpu_s - before.cpu_s) * 1e6) / delivered),
      pss_mib_before: before.pss_mib,
      pss_mib_after: after.pss_mib,
      pss_mib_peak: opt['sample-ms'] ? Math.max(...[before, ...samples, after].map((s) => s.pss_mib)) : null,
    } : null,
  };
}
