// The server under measurement: a Muster of our own, or another that speaks Dash's protocol.

import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { chmod, mkdtemp, readdir, rm, stat } from 'node:fs/promises';
import http from 'node:http';
import net from 'node:net';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { measure, openGateway } from './client.mjs';
import { sampleTree } from './proctree.mjs';
import { nowUs } from './stamp.mjs';

const START_LIMIT_US = 60e6;
const LOG_KEPT = 2000;

// Not /tmp, which is often in memory, where a sync costs nothing.
export const SCRATCH = process.env.TMPDIR ?? '/var/tmp';

async function freePorts(count) {
  const listeners = Array.from({ length: count }, () => net.createServer().listen(0, '127.0.0.1'));
  await Promise.all(listeners.map((listener) => once(listener, 'listening')));
  const ports = listeners.map((listener) => listener.address().port);
  await Promise.all(listeners.map((listener) => once(listener.close(), 'close')));
  return ports;
}

class Server {
  #child;
  #log = '';
  #agent = new http.Agent({ keepAlive: true });

  constructor(opt) {
    this.opt = { ...opt, 'api-token': opt['chat-token'] };
  }

  // Resolves to the response, whose body is still to be read.
  send(method, route, body) {
    const token = route.startsWith('/mobile') ? this.opt['chat-token'] : this.opt.token;
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
    return new Promise((resolve, reject) => {
      http.request(this.opt.api + route, { method, headers, agent: this.#agent }, resolve)
        .on('error', reject).end(body && JSON.stringify(body));
    });
  }

  async call(method, route, body) {
    const response = await this.send(method, route, body);
    const text = Buffer.concat(await response.toArray()).toString();
    if (response.statusCode >= 300) throw new Error(`${method} ${route}: ${text}`);
    return JSON.parse(text);
  }

  async start(program, args, env) {
    const beganUs = nowUs();
    this.#child = spawn(program, args, { env, stdio: ['ignore', 'ignore', 'pipe'] });
    this.#child.stderr.on('data', (text) => { this.#log = (this.#log + text).slice(-LOG_KEPT); });
    await once(this.#child, 'spawn');
    this.opt.pid = this.#child.pid;
    while (!await this.call('GET', '/health').catch(() => false)) {
      if (this.#child.exitCode !== null || nowUs() - beganUs > START_LIMIT_US) {
        throw new Error(`${program} did not become healthy:\n${this.#log}`);
      }
      await sleep(1);
    }
    this.startMs = (nowUs() - beganUs) / 1000;
  }

  async stop() {
    this.#agent.destroy();
    if (this.#child?.kill()) await once(this.#child, 'exit');
  }

  async remove() {
    await this.stop();
    if (this.folder) await rm(this.folder, { recursive: true, force: true });
  }

  async createAgents(count) {
    const ids = [];
    while (ids.length < count) {
      const config = { name: `bench-${randomUUID()}`, model: this.opt.model, systemPrompt: 'Be brief.' };
      ids.push((await this.call('POST', '/agents', config)).id);
    }
    return ids;
  }

  open(agent) {
    return openGateway(this.opt, agent);
  }

  // A report of client.mjs, in which every turn arrived whole.
  async load(agents, options) {
    const report = await measure({ ...this.opt, agents: agents.join(), ...options });
    if (!report.ok) throw new Error(`${report.turns_failed} turns failed: ${report.problems[0]}`);
    return report;
  }

  async pssMib() {
    return (await sampleTree(this.opt.pid)).pss_mib;
  }

  // Of a Muster of our own that has stopped, and so has no log beside its database.
  async storedBytes() {
    const journal = path.join(this.folder, 'journal');
    const files = await Promise.all((await readdir(journal)).map((f) => stat(path.join(journal, f))));
    return files.reduce((sum, file) => sum + file.size, 0);
  }
}

async function startMuster(server) {
  const [api, chat] = await freePorts(2);
  const { opt } = server;
  server.folder = await mkdtemp(path.join(SCRATCH, 'muster-bench-'));
  await chmod(server.folder, 0o755);
  opt.api = `http://127.0.0.1:${api}`;
  opt.ws = `ws://127.0.0.1:${chat}/ws/chat`;
  // Only root, or the owner of its user namespace, may measure a process that forbids dumps.
  const [program, ...words] = [
    ...process.getuid() === 0 ? [] : ['unshare', '--map-current-user'],
    path.join(opt.build, 'bin/musterd'),
  ];
  await server.start(program, [
    ...words,
    '--data-dir', server.folder, '--management-port', api, '--channel-port', chat,
    ...opt.flags ?? [], '--token', opt.token, '--chat-token', opt['chat-token'],
  ], opt.env ?? {});
  await server.call('POST', '/api/v1/providers', { name: 'mock', api: 'openai-chat', baseUrl: opt.provider });
  await server.call('POST', '/credentials', { key: 'mock-api-key:default', value: `sk-${randomUUID()}` });
}

// Runs work with a server that is new, unless opt.pid names one that is running.
export async function withServer(opt, work) {
  const server = new Server(opt);
  try {
    if (opt.command) await server.start('/bin/sh', ['-c', `exec ${opt.command}`], process.env);
    else if (!opt.pid) await startMuster(server);
    return await work(server);
  } finally {
    await server.remove();
  }
}
