// What the relay costs, beside the same server's LAN port. README.md says what is counted.

import https from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { openGateway, percentilesMs, runPhase } from '../client.mjs';
import { atMost, figure, format, median, repeat, timeMs } from '../figures.mjs';
import { runningNs } from '../proctree.mjs';
import { request, withRelay } from '../relay.mjs';
import { withServer } from '../server.mjs';
import { pssRise } from './growth.mjs';
import { ON_LOOPBACK, pair } from './phones.mjs';

const ROUNDS = 10;
const TUNNELS = 5000;
const LANES = 64; // the relay lets 128 connections of one address wait
const IDLE_SECONDS = 35; // so that the relay pings each tunnel once

const withEnrolledServer = (opt, work) => withRelay(opt, (relay) => withServer(
  { ...opt, flags: ON_LOOPBACK, env: { SSL_CERT_FILE: relay.certificate } },
  async (server) => {
    await relay.enroll(server);
    const [agent] = await server.createAgents(1);
    return work(relay, server, agent);
  },
));

const open = (server, phone, agent) => openGateway({ ...server.opt, ...phone }, agent);

async function deltaLatenciesUs(conversation, deltas) {
  const { problems, latencyUs } = await runPhase([conversation], { deltas, rate: 50 });
  if (problems.length) throw new Error(problems[0]);
  return latencyUs;
}

// A function that times one request on the phone's one connection.
function requester(phone) {
  const url = phone.ws.replace(/^wss(.*)\/ws\/chat/, 'https$1/mobile/v1/agents');
  const options = {
    agent: new https.Agent({ keepAlive: true, maxSockets: 1, ca: phone.ca }),
    headers: { ...phone.headers, authorization: `Bearer ${phone['chat-token']}` },
  };
  return async () => 1000 * await timeMs(() => request(url, options));
}

// The two ways take turns, so that both meet the same machine. The first round only warms them.
async function compare(name, ways, sampleUs, report) {
  const rounds = await repeat(1 + ROUNDS, async () => [await sampleUs(ways[0]), await sampleUs(ways[1])]);
  const [lan, relayed] = [0, 1].map((way) => percentilesMs(rounds.slice(1).flatMap((round) => round[way])));
  for (const at of ['p50', 'p99']) {
    report(figure(`${name}, LAN port, ${at}`, lan[at], 'ms'));
    report(figure(`${name}, relay, ${at}`, relayed[at], 'ms'));
  }
  report(figure(`${name}: the relay adds, p50`, relayed.p50 - lan.p50, 'ms', atMost(1)));
}

const detour = (opt, report) => withEnrolledServer(opt, async (relay, server, agent) => {
  const phones = [await pair(server), await relay.pair(server)];
  const conversations = await Promise.all(phones.map((phone) => open(server, phone, agent)));
  await compare('A delta', conversations, (conversation) => deltaLatenciesUs(conversation, 50), report);
  await compare('A request', phones.map(requester), (timeUs) => repeat(200, timeUs), report);
  for (const conversation of conversations) conversation.close();
});

async function inLanes(items, work) {
  const results = [];
  const queue = items.entries();
  await Promise.all(Array.from({ length: LANES }, async () => {
    for (const [i, item] of queue) results[i] = await work(item, i);
  }));
  return results;
}

const tunnels = (opt, report) => withRelay(opt, async (relay) => {
  const name = `${format(TUNNELS)} tunnels`;
  const addresses = Array.from({ length: TUNNELS }, (_, i) => `home-${i}`);
  const provers = await inLanes(addresses, (address) => relay.claim(address));
  report(figure('Relay with no tunnel: PSS', await relay.pssMib(), 'MiB'));

  let dialled;
  const beforeNs = await runningNs(relay.pid);
  const ms = await timeMs(async () => {
    dialled = await inLanes(addresses, (address, i) => relay.dial(address, provers[i]()));
  });
  const dialledNs = await runningNs(relay.pid);
  report(figure(`${name}: time to dial`, ms / 1000, 's'));
  report(figure(`${name}: the relay's CPU in that`, (dialledNs - beforeNs) / 1e9, 's'));

  await sleep(IDLE_SECONDS * 1000);
  const idleNs = await runningNs(relay.pid) - dialledNs;
  const pss = await relay.pssMib();
  await inLanes(dialled, (tunnel) => tunnel.ping());
  report(figure(`${name}, idle: PSS`, pss, 'MiB', atMost(256)));
  report(figure(`${name}, idle: CPU`, idleNs / (IDLE_SECONDS * 1e7), '% of a core'));
  for (const tunnel of dialled) tunnel.close();
});

// Floods a phone that reads nothing, and runs the two hooks during the flood and after it.
// The phone then has to get every event.
async function stall(server, phone, agent, deltas, { during = (flood) => flood(), after = () => {} } = {}) {
  const conversation = await open(server, phone, agent);
  const summary = () => server.call('GET', `/mobile/v1/conversations/${conversation.id}`);
  let turn;
  conversation.socket.pause();
  await during(async () => {
    turn = conversation.turn(`[mock n=${deltas} think pad=10]`);
    turn.catch(() => {}); // it is awaited below
    while ((await summary()).revision < 3) await sleep(50);
  });
  await after();
  conversation.socket.resume();
  await turn;
  conversation.close();
}

// Each way has a new server, which no earlier flood has grown.
const stalledOn = (way, opt, report) => withEnrolledServer(opt, async (relay, server, agent) => {
  const [phone, other] = await repeat(2, () => (way === 'LAN' ? pair(server) : relay.pair(server)));
  const second = await open(server, other, (await server.createAgents(1))[0]);
  const reportLatency = (when, us) => report(figure(`${way}: a second phone ${when}, p50`, median(us) / 1000, 'ms'));
  const reportRise = async (name, measured, work) => report(
    figure(`${way}: PSS that a stalled phone adds to ${name}`, await pssRise(measured, work), 'MiB'));

  await stall(server, await pair(server), agent, 20000); // fills the journal's caches, and leaves the relay new
  reportLatency('alone', await deltaLatenciesUs(second, 200));
  await stall(server, phone, agent, 100000, {
    during: (flood) => reportRise('the server', server,
      way === 'LAN' ? flood : () => reportRise('the relay', relay, flood)),
    after: async () => reportLatency('beside it, after the flood', await deltaLatenciesUs(second, 200)),
  });

  // Another flood, because sampling PSS disturbs the server.
  await stall(server, phone, agent, 100000, {
    during: async (flood) => {
      const us = [];
      let done = false;
      await Promise.all([flood().finally(() => { done = true; }), (async () => {
        while (!done) us.push(...await deltaLatenciesUs(second, 25));
      })()]);
      reportLatency('beside it, during the flood', us);
    },
  });
  second.close();
});

async function stalled(opt, report) {
  for (const way of ['LAN', 'Relay']) await stalledOn(way, opt, report);
}

export const rows = { detour, tunnels, stalled };
