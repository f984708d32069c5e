// What TLS costs a stream: the same loads on the chat port and on the LAN port, in turns.

import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { atLeast, figure, median, repeat } from '../figures.mjs';
import { withServer } from '../server.mjs';
import { FLOOD, PACED } from './headline.mjs';

export const ON_LOOPBACK = ['--lan-address', '127.0.0.1', '--lan-port', '0'];

export async function pair(server) {
  const { pairing } = await server.call('POST', '/api/v1/devices', { name: randomUUID() });
  const identity = await readFile(path.join(server.folder, 'identity/lan-tls-identity.json'));
  return {
    ws: `wss://${pairing.host}:${pairing.chatPort}/ws/chat`,
    'chat-token': pairing.chatToken,
    ca: JSON.parse(identity).certificate,
  };
}

const tls = (opt, report) => withServer({ ...opt, flags: ON_LOOPBACK }, async (server) => {
  const phone = await pair(server);
  const agents = await server.createAgents(4);
  const both = async (load) => [await server.load(agents, load), await server.load(agents, { ...load, ...phone })];
  const floods = await repeat(9, () => both(FLOOD));
  const [plain, secure] = [0, 1].map((way) => median(floods.map((runs) => runs[way].deltas_per_s)));
  report(figure('Flood, 16 x 2,000 deltas, 4 agents, plain', plain, 'deltas/s'));
  report(figure('The same over TLS', secure, 'deltas/s'));
  report(figure('TLS throughput', 100 * secure / plain, '% of plain', atLeast(50)));

  // A flood's deltas are merged into few frames. Here each is a TLS record of its own.
  const paced = await both(PACED);
  ['plain', 'TLS'].forEach((name, way) => report(
    figure(`100 x 50 deltas/s, ${name}: CPU`, paced[way].server.cpu_ms_per_1000_deltas, 'ms per 1,000')));
});

export const rows = { tls };
