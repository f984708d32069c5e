// The web console in Chromium: what it loads, and how it bears a long conversation and a long reply.
/* global document, window, requestAnimationFrame */

import { atMost, figure, median, repeat } from '../figures.mjs';
import { withServer } from '../server.mjs';

const TURNS = 2500;
const REPLY = '[mock markdown n=18]';
const LONG_REPLY = '[mock markdown n=10200 rate=510]';
const STEP_PIXELS = 400;

const percentile = (values, share) => Float64Array.from(values).sort()[Math.ceil(share * values.length) - 1];

// Runs work on a conversation's page, in a profile that has cached nothing.
async function visit({ browser, server, session }, id, work) {
  const context = await browser.newContext({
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

async function reportStreaming(page, conversation, report) {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send('Performance.enable');
  const clocks = async () => Object.fromEntries((await devtools.send('Performance.getMetrics')).metrics.map(({ name, value }) => [name, value]));
  const turn = conversation.turn(LONG_REPLY);
  await page.locator('.transcript-pulse').waitFor();
  const before = await clocks();
  const frames = await page.locator('.transcript-pulse').evaluate(async (pulse) => {
    const times = [];
    while (pulse.isConnected) times.push(await new Promise(requestAnimationFrame));
    return times.slice(1).map((time, index) => time - times[index]);
  }, null, { timeout: 0 });
  const after = await clocks();
  await turn;
  report(figure('Streaming 200,000 characters: frame, p99', percentile(frames, 0.99), 'ms', atMost(50)));
  report(figure('The same, in the last tenth', percentile(frames.slice(-frames.length / 10), 0.99), 'ms', atMost(50)));
  report(figure('Streaming: main thread busy', 100 * (after.TaskDuration - before.TaskDuration) / (after.Timestamp - before.Timestamp), '%'));
}

async function measure(setting, report) {
  const { server } = setting;
  const conversation = await server.open((await server.createAgents(1))[0]);
  await visit(setting, conversation.id, async (page) => {
    await page.getByText('No messages yet').waitFor();
    const first = await loadedKb(page);
    report(figure('Console, first load, compressed', first, 'kB', atMost(250)));
    await conversation.turn(`Question 1 ${REPLY}`);
    await page.locator('.is-keyword').first().waitFor();
    report(figure('The highlighter, with the first block of code', await loadedKb(page) - first, 'kB'));
  });

  for (let number = 2; number <= TURNS; number++) await conversation.turn(`Question ${number} ${REPLY}`);
  report(figure('Opening 5,000 messages', median(await repeat(5, () => visit(setting, conversation.id, openingMs))), 'ms', atMost(1000)));

  await visit(setting, conversation.id, async (page) => {
    await openingMs(page);
    const frames = await scrollToStart(page);
    report(figure('Scrolling through them all: frame, median', median(frames), 'ms'));
    report(figure('Scrolling through them all: frame, p99', percentile(frames, 0.99), 'ms', atMost(50)));
    await page.getByRole('button', { name: 'Latest' }).click();
    await reportStreaming(page, conversation, report);
  });
  conversation.close();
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
