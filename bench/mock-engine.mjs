#!/usr/bin/env node
// An engine that speaks ACP, and streams stamped deltas as "[mock n=N rate=R]" in a prompt asks.

import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { nowUs, stamp } from './stamp.mjs';

const sessionId = 'bench';

const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);

async function prompt(params) {
  const [, count = 1, rate = 0] = /\[mock n=(\d+) rate=(\d+)\]/.exec(params.prompt.at(-1).text) ?? [];
  for (let index = 0; index < count; index++) {
    if (rate > 0) await sleep(1000 / rate);
    const content = { type: 'text', text: stamp(index, nowUs()) };
    send({ method: 'session/update', params: { sessionId, update: { sessionUpdate: 'agent_message_chunk', content } } });
  }
  return { stopReason: 'end_turn' };
}

const METHODS = {
  initialize: () => ({ protocolVersion: 1 }),
  'session/new': () => ({ sessionId }),
  'session/prompt': prompt,
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  send({ id, result: await METHODS[method](params) });
}
