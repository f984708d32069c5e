// A muster-relayd on loopback, with a Muster and its phones or with tunnels of our own.

import { execFile, spawn } from 'node:child_process';
import { generateKeyPairSync, randomUUID, sign } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import https from 'node:https';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createSecureContext } from 'node:tls';
import { promisify } from 'node:util';
import { sampleTree } from './proctree.mjs';
import { SCRATCH } from './server.mjs';
import { connect } from './websocket.mjs';

// libcurl takes every name under localhost for the loopback address. Node is told by the Host header.
const ZONE = 'zone.localhost';
const ENROLL_TRIES = 200;

const run = promisify(execFile);

// The body of a reply that was a success.
export async function request(url, options, body) {
  const [response] = await once(https.request(url, options).end(body), 'response');
  const text = Buffer.concat(await response.toArray()).toString();
  if (response.statusCode >= 300) throw new Error(`${url}: ${text}`);
  return text;
}

class Relay {
  #child;
  #token;
  #agent;
  #secureContext;

  constructor(folder) {
    this.folder = folder;
    this.certificate = path.join(folder, 'certificate.pem');
  }

  async start(build) {
    const key = path.join(this.folder, 'key.pem');
    await run('openssl', [
      'req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-noenc', '-days', '2',
      '-subj', '/CN=bench', '-addext', `subjectAltName=DNS:*.${ZONE}`, '-keyout', key, '-out', this.certificate,
    ]);
    this.ca = await readFile(this.certificate);
    this.#secureContext = createSecureContext({ ca: this.ca });
    this.#agent = new https.Agent({ keepAlive: true, ca: this.ca });

    const program = path.join(build, 'bin/muster-relayd');
    const data = ['--data-dir', path.join(this.folder, 'data')];
    await run(program, [...data, 'org', 'create', 'bench']);
    this.#token = (await run(program, [...data, 'token', 'create', 'bench', 'member'])).stdout.trim();
    this.#child = spawn(program, [
      ...data, '--zone', ZONE, '--address', '127.0.0.1', '--port', '0',
      '--certificate', this.certificate, '--key', key, '--rate', '1000000',
    ], { env: {}, stdio: ['ignore', 'pipe', 'ignore'] });
    const [said] = await Promise.race([once(this.#child.stdout, 'data'), once(this.#child, 'exit')]);
    this.port = /^Relay ready on port (\d+)/.exec(said)?.[1];
    if (!this.port) throw new Error(`${program} did not start`);
    this.pid = this.#child.pid;
  }

  async remove() {
    this.#agent?.destroy();
    if (this.#child?.kill()) await once(this.#child, 'exit');
    await rm(this.folder, { recursive: true, force: true });
  }

  async pssMib() {
    return (await sampleTree(this.pid)).pss_mib;
  }

  async enroll(server) {
    await server.call('PUT', '/api/v1/relay', {
      controlUrl: `https://relay.${ZONE}:${this.port}`, address: 'home', token: this.#token,
    });
    for (let tries = 0; (await server.call('GET', '/api/v1/relay')).state !== 'connected'; await sleep(50)) {
      if (++tries === ENROLL_TRIES) throw new Error('the server does not reach the relay');
    }
  }

  // The options of client.mjs for a new phone of the enrolled server.
  async pair(server) {
    const { pairing } = await server.call('POST', '/api/v1/devices', { name: randomUUID(), relay: true });
    return {
      ws: `wss://127.0.0.1:${this.port}/ws/chat`,
      'chat-token': pairing.chatToken,
      ca: this.ca,
      headers: { host: `home.${ZONE}`, 'x-dash-relay-credential': pairing.relayCredential },
    };
  }

  // Claims an address for a new key. Gives a function that makes the headers of a dial.
  async claim(address) {
    const { publicKey, privateKey } = generateKeyPairSync('ed25519');
    const { dialToken } = JSON.parse(await request(`https://127.0.0.1:${this.port}/v1/gateways`, {
      method: 'POST', agent: this.#agent, headers: { host: `relay.${ZONE}`, authorization: `Bearer ${this.#token}` },
    }, JSON.stringify({ subdomain: address, publicKey: publicKey.export({ format: 'jwk' }).x })));

    return () => {
      const iat = Math.floor(Date.now() / 1000);
      const claims = { gatewayId: address, aud: 'relay-dial', iat, exp: iat + 60 };
      const body = Buffer.from(JSON.stringify(claims)).toString('base64url');
      const proof = `${body}.${sign(null, Buffer.from(body), privateKey).toString('base64url')}`;
      return { host: `${address}.${ZONE}`, authorization: `Bearer ${dialToken}`, 'x-gateway-proof': proof };
    };
  }

  // A refusal comes after the upgrade, so only a pong shows that a tunnel stands. ping() waits for one.
  async dial(address, headers) {
    let answer = Promise.resolve();
    let settle = () => {};
    let closed = null;
    const ws = await connect(`wss://127.0.0.1:${this.port}/gw/${address}`, {
      secureContext: this.#secureContext,
      headers,
      onText: () => settle(),
      onClose: (code) => {
        closed = new Error(`the tunnel of ${address} closed (${code})`);
        settle();
      },
    });
    const ping = async () => {
      if (!closed) {
        answer = new Promise((resolve) => { settle = resolve; });
        ws.send('{"t":"ping"}');
      }
      await answer;
      if (closed) throw closed;
    };
    await ping();
    return { ping, close: ws.close };
  }
}

export async function withRelay(opt, work) {
  const relay = new Relay(await mkdtemp(path.join(SCRATCH, 'muster-bench-')));
  try {
    await relay.start(opt.build);
    return await work(relay);
  } finally {
    await relay.remove();
  }
}
