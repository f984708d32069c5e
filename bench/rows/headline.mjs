// The rows that any server of Dash's protocol can run.

import { setTimeout as sleep } from 'node:timers/promises';
import { measure, runPhase } from '../client.mjs';
import { atLeast, atMost, figure, median, repeat } from '../figures.mjs';
import { runningNs } from '../proctree.mjs';
import { withServer } from '../server.mjs';

export const FLOOD = { conversations: 16, deltas: 2000 };
export const PACED = { conversations: 100, deltas: 500, rate: 50, 'ramp-ms': 1000 };

// A process for each agent makes the number of agents matter.
const spreads = ({ conversations }) => [1, 4, conversations];
const agentsLabel = (count) => (count === 1 ? '1 agent' : `${count} agents`);

export async function idleCpuPercent(server) {
  const seconds = 10;
  const before = await runningNs(server.opt.pid);
  await sleep(seconds * 1000);
  return (await runningNs(server.opt.pid) - before) / (seconds * 1e7);
}

async function kit(opt, report) {
  const direct = (load) => measure({ ...load, mode: 'direct', provider: opt.provider });
  const floods = await repeat(9, () => direct(FLOOD));
  const { p50, p99 } = (await direct(PACED)).added_latency_ms;
  report(figure('No server: flood', median(floods.map((r) => r.deltas_per_s)), 'deltas/s'));
  report(figure('No server: added latency, p50', p50, 'ms'));
  report(figure('No server: added latency, p99', p99, 'ms'));
}

async function start(opt, report) {
  if (opt.pid) return;
  const times = await repeat(9, () => withServer(opt, (server) => server.startMs));
  report(figure('Start to a healthy /health', median(times), 'ms', atMost(100)));
}

const idle = (opt, report) => withServer(opt, async (server) => {
  await sleep(3000);
  report(figure('Idle CPU', await idleCpuPercent(server), '% of a core'));
  report(figure('Idle PSS', await server.pssMib(), 'MiB', atMost(13.6)));
});

const agents = (opt, report) => withServer(opt, async (server) => {
  const { server: { pss_mib_after: pss } } = await server.load(await server.createAgents(200),
    { conversations: 200, concurrency: 8, deltas: 8, warmup: 0 });
  report(figure('PSS with 200 live agents, one turn each', pss, 'MiB', atMost(123)));
});

async function flood(opt, report) {
  for (const count of spreads(FLOOD)) {
    await withServer(opt, async (server) => {
      const ids = await server.createAgents(count);
      const runs = await repeat(9, () => server.load(ids, FLOOD));
      const cpu = runs.reduce((sum, run) => sum + run.server.cpu_ms_per_1000_deltas, 0) / runs.length;
      const name = `Flood, 16 x 2,000 deltas, ${agentsLabel(count)}`;
      report(figure(name, median(runs.map((r) => r.deltas_per_s)), 'deltas/s', atLeast(84000)));
      report(figure(`${name}: CPU`, cpu, 'ms per 1,000', atMost(11)));
    });
  }
}

async function paced(opt, report) {
  for (const count of spreads(PACED)) {
    await withServer(opt, async (server) => {
      const run = await server.load(await server.createAgents(count), PACED);
      const name = `100 x 50 deltas/s, ${agentsLabel(count)}`;
      report(figure(`${name}: added latency, p50`, run.added_latency_ms.p50, 'ms', atMost(1)));
      report(figure(`${name}: added latency, p99`, run.added_latency_ms.p99, 'ms', atMost(8)));
      report(figure(`${name}: CPU`, run.server.cpu_ms_per_1000_deltas, 'ms per 1,000', atMost(100)));
    });
  }
}

// PACED starts a stream each 10 ms, so its deltas come in two bursts for each 20 ms.
const even = (opt, report) => withServer(opt, async (server) => {
  const run = await server.load(await server.createAgents(4), { ...PACED, 'ramp-ms': 1020 });
  report(figure('100 x 50 deltas/s, 4 agents, no bursts: added latency, p50', run.added_latency_ms.p50, 'ms'));
  report(figure('100 x 50 deltas/s, 4 agents, no bursts: added latency, p99', run.added_latency_ms.p99, 'ms'));
});

export async function firstDeltaMs(conversation) {
  const tally = await runPhase([conversation], {});
  if (tally.problems.length) throw new Error(tally.problems[0]);
  return tally.firstDeltaUs[0] / 1000;
}

// A cold agent has never run a turn. The pauses leave the server at rest before each.
const first = (opt, report) => withServer(opt, async (server) => {
  const cold = [];
  const warm = [];
  for (const agent of await server.createAgents(31)) {
    for (const times of [cold, warm]) {
      const conversation = await server.open(agent);
      await sleep(100);
      times.push(await firstDeltaMs(conversation));
      conversation.close();
    }
  }
  report(figure('First delta, warm agent', median(warm), 'ms', atMost(10)));
  report(figure('First delta, cold agent', median(cold), 'ms', atMost(15)));
});

// No agentd stands by on a server that has run no turn, and egressd has yet to start libcurl.
async function fresh(opt, report) {
  if (opt.pid) return;
  const times = await repeat(9, () => withServer(opt, async (server) => {
    const conversation = await server.open((await server.createAgents(1))[0]);
    await sleep(100);
    return firstDeltaMs(conversation).finally(conversation.close);
  }));
  report(figure("First delta, a new server's first turn", median(times), 'ms'));
}

const crowd = (opt, report) => withServer(opt, async (server) => {
  const run = await server.load(await server.createAgents(1000),
    { conversations: 1000, deltas: 60, rate: 2, 'ramp-ms': 10000 });
  const name = '1,000 agents x 2 deltas/s';
  report(figure(`${name}: PSS`, run.server.pss_mib_after, 'MiB', atMost(1024)));
  report(figure(`${name}: added latency, p99`, run.added_latency_ms.p99, 'ms', atMost(20)));
});

export const rows = { kit, start, idle, agents, flood, paced, even, first, fresh, crowd };
