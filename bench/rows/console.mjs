// The web console in Chromium: what it loads, and how it bears a long conversation and a long reply.
/* global document, window, requestAnimationFrame */

import { randomUUID } from 'node:crypto';
import { atMost, figure, median, repeat, timeMs } from '../figures.mjs';
import { withServer } from '../server.mjs';

const TURNS = 2500;
const REPLY = '[mock markdown n=18]';
const LONG_REPLY = '[mock markdown n=10200 rate=510]';
const STEP_PIXELS = 400;
const ROWS_AT_ONCE = 1000;

const percentile = (values, share) => Float64Array.from(values).sort()[Math.ceil(share * values.length) - 1];

// Runs work on a conversation's page, in a profile that has cached nothing.
async function visit({ browser, server, session }, id, work) {
  const context = await browser.newContext({
    serviceWorkers: 'block', // it reads each file again, from the browser's cache
    viewport: { width: 1360, height: 860 },
    storageState: { cookies: [], origins: [{ origin: server.opt.api, localStorage: [{ name: 'muster.token', value: JSON.stringify(session) }] }] },
  });
  try {
    const page = await context.newPage();
    await page.addInitScript(() => {
      const look = () => (document.querySelector('.reply') ? setTimeout(() => (window.paintedMs = performance.now())) : requestAnimationFrame(look));
      requestAnimationFrame(look);
    });
    await page.goto(`${server.opt.api}/#/chat/${id}`);
    return await work(page);
  } finally {
    await context.close();
  }
}

const loadedKb = (page) => page.evaluate(() => performance.getEntries()
  .filter(({ name, encodedBodySize }) => encodedBodySize && !name.includes('/api/'))
  .reduce((sum, { encodedBodySize }) => sum + encodedBodySize, 0) / 1000);

async function openingMs(page) {
  return (await page.waitForFunction(() => window.paintedMs)).jsonValue();
}

function scrollToStart(page) {
  return page.locator('.transcript-view').evaluate(async (view, step) => {
    const frames = [];
    let last = await new Promise(requestAnimationFrame);
    while (view.scrollTop > 0 || !view.querySelector('.said-text').textContent.startsWith('Question 1 ')) {
      view.scrollTop -= step;
      const now = await new Promise(requestAnimationFrame);
      frames.push(now - last);
      last = now;
    }
    return frames;
  }, STEP_PIXELS);
}

// The processor time that the page's main thread spends during work.
async function cpuMs(page, work) {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send('Performance.enable', { timeDomain: 'threadTicks' });
  const read = async () => (await devtools.send('Performance.getMetrics')).metrics.find(({ name }) => name === 'TaskDuration').value;
  const before = await read();
  await work();
  const spent = await read() - before;
  await devtools.detach();
  return 1000 * spent;
}

async function reportScrolling(page, report) {
  let frames;
  const spent = await cpuMs(page, async () => (frames = await scrollToStart(page)));
  report(figure('Scrolling through them all: frame, median', median(frames), 'ms'));
  report(figure('Scrolling through them all: frame, p99', percentile(frames, 0.99), 'ms', atMost(50)));
  report(figure('Scrolling through them all: main thread', spent / frames.length, 'ms a frame'));
}

async function reportStreaming(page, send, report) {
  let frames, lasted;
  await send(LONG_REPLY);
  const pulse = await page.waitForSelector('.transcript-pulse');
  const spent = await cpuMs(page, async () => {
    lasted = await timeMs(async () => {
      frames = await pulse.evaluate(async (element) => {
        const times = [];
        while (element.isConnected) times.push(await new Promise(requestAnimationFrame));
        return times.slice(1).map((time, index) => time - times[index]);
      });
    });
  });
  report(figure('Streaming 200,000 characters: frame, p99', percentile(frames, 0.99), 'ms', atMost(50)));
  report(figure('The same, in the last tenth', percentile(frames.slice(-frames.length / 10), 0.99), 'ms', atMost(50)));
  report(figure('Streaming: main thread busy', 100 * spent / lasted, '%'));
}

// Imports a conversation in which every turn has these entries. Running so many turns would take minutes.
async function importCopies(server, agentId, entries) {
  const at = Date.now();
  const rows = Array.from({ length: TURNS }, (_, index) => {
    const turnId = randomUUID();
    const message = (ordinal, more) => ({ type: 'message', at, updatedAt: at, id: randomUUID(), turnId, ordinal, ...more });
    return [
      { type: 'turn', at, id: turnId, origin: 'user' },
      message(2 * index + 1, { role: 'user', status: 'accepted', body: { type: 'user', text: `Question ${index + 1} of many` } }),
      message(2 * index + 2, { role: 'assistant', status: 'completed' }),
      ...entries.map(({ seq, payload: { type, ...rest } }) => (
        { type: 'entry', at, turnId, seq: index * entries.length + seq, kind: type, body: rest.event ?? rest })),
    ];
  }).flat();
  const about = { id: randomUUID(), agentId, kind: 'user', version: '1' };
  const { draft } = await server.call('POST', '/api/v1/import/drafts', about);
  while (rows.length > 0) await server.call('POST', `/api/v1/import/drafts/${draft}/rows`, { rows: rows.splice(0, ROWS_AT_ONCE) });
  await server.call('POST', `/api/v1/import/drafts/${draft}/finish`,
    { ...about, agentName: 'bench', title: 'Long', status: 'idle', revision: 1, createdAt: at, updatedAt: at });
  return about.id;
}

async function measure(setting, report) {
  const { server } = setting;
  const [agent] = await server.createAgents(1);
  const short = await server.open(agent);
  await visit(setting, short.id, async (page) => {
    await page.getByText('No messages yet').waitFor();
    const first = await loadedKb(page);
    report(figure('Console, first load, compressed', first, 'kB', atMost(250)));
    await short.turn(REPLY);
    await page.locator('.is-keyword').first().waitFor();
    report(figure('The highlighter, with the first block of code', await loadedKb(page) - first, 'kB'));
  });
  short.close();

  const { entries } = await server.call('GET', `/agents/${agent}/conversations/${short.id}/events`);
  const id = await importCopies(server, agent, entries);
  report(figure('Opening 5,000 messages', median(await repeat(5, () => visit(setting, id, openingMs))), 'ms', atMost(1000)));
  await visit(setting, id, async (page) => {
    await openingMs(page);
    await reportScrolling(page, report);
    await page.getByRole('button', { name: 'Latest' }).click();
    await reportStreaming(page, (text) => server.call('POST', `/api/v1/conversations/${id}/messages`, { text }), report);
  });
}

export const rows = {
  console: (opt, report) => withServer(opt, async (server) => {
    // Only here, so that the other rows need none of the console's packages.
    const { launchBrowser } = await import('../../tests/console/support.mjs');
    const { code } = await server.call('POST', '/api/v1/console/links');
    const { token: session } = await server.call('POST', '/api/v1/console/sessions', { code });
    const browser = await launchBrowser();
    try {
      await measure({ browser, server, session }, report);
    } finally {
      await browser.close();
    }
  }),
};
