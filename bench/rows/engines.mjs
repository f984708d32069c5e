// What Muster adds to an outside engine, in time and in memory.

import { chmod, copyFile, mkdtemp, realpath, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { runPhase } from '../client.mjs';
import { atMost, figure, repeat } from '../figures.mjs';
import { pssMibWithout } from '../proctree.mjs';
import { SCRATCH, withServer } from '../server.mjs';

const RUNNING = 8;
const PACED = { conversations: 1, deltas: 1000, rate: 50 };
const SETTLE_MS = 300;

// A toolbox sees only what is mounted, and may not be able to reach this checkout.
async function withEngine(work) {
  const folder = await mkdtemp(path.join(SCRATCH, 'muster-engine-'));
  try {
    await copyFile(await realpath(process.execPath), path.join(folder, 'node'));
    for (const name of ['mock-engine.mjs', 'stamp.mjs']) {
      await copyFile(new URL(`../${name}`, import.meta.url), path.join(folder, name));
    }
    for (const name of ['', 'node', 'mock-engine.mjs', 'stamp.mjs']) await chmod(path.join(folder, name), 0o755);
    const config = path.join(folder, 'muster.conf');
    await writeFile(config, `[engine.mock]\ncommand = ${folder}/node ${folder}/mock-engine.mjs\n`);
    await work(folder, ['--config', config]);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function createAgent(server, folder) {
  const { id } = await server.call('POST', '/agents', {
    name: 'bench', model: 'login', systemPrompt: 'Be brief.', mounts: [folder], engine: 'mock',
  });
  return id;
}

async function addedMib(server, agent, program) {
  const conversations = await repeat(RUNNING, () => server.open(agent));
  const before = await pssMibWithout(server.opt.pid, program);
  const { problems } = await runPhase(conversations, { deltas: 200 });
  if (problems.length) throw new Error(problems[0]);
  await sleep(SETTLE_MS);
  const added = await pssMibWithout(server.opt.pid, program) - before;
  for (const conversation of conversations) conversation.close();
  return added / RUNNING;
}

const engine = (opt, report) => withEngine(async (folder, flags) => {
  await withServer({ ...opt, flags }, async (server) => {
    const run = await server.load([await createAgent(server, folder)], PACED);
    for (const rank of ['p50', 'p99']) {
      report(figure(`Engine: from its write to a client's read, ${rank}`, run.added_latency_ms[rank], 'ms', atMost(5)));
    }
  });
  await withServer({ ...opt, flags }, async (server) => {
    const mib = await addedMib(server, await createAgent(server, folder), path.join(folder, 'node'));
    report(figure(`Engine: PSS that Muster adds to each of ${RUNNING}`, mib, 'MiB', atMost(2)));
  });
});

export const rows = { engine };
