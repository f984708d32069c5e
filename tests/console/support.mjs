// Debian's Chromium, and a real server for it to visit. stage/ has what a test can ask of that.

import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { createInterface } from 'node:readline';
import { after, afterEach, before } from 'node:test';
import { fileURLToPath } from 'node:url';

const require = createRequire(new URL('../../console/', import.meta.url));
const { chromium } = require('playwright-core');
const axe = require('axe-core');

const HERE = fileURLToPath(new URL('.', import.meta.url));
const PATIENCE_MS = 30_000;
export const DESK = { width: 1360, height: 860 };
export const PHONE = { width: 390, height: 800 };

export function launchBrowser() {
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim(),
    args: ['--disable-background-networking', '--disable-component-update', '--disable-quic'],
  });
}

/** stage.NAME(...arguments) calls that function of stage/, one at a time. */
function startStage(settings) {
  const child = spawn(process.env.PYTHON ?? '/usr/bin/python3', ['-m', 'stage', JSON.stringify(settings)], {
    env: { PATH: process.env.PATH, MUSTER_BUILD: process.env.MUSTER_BUILD ?? 'build/sanitize', PYTHONPATH: `${HERE}:${HERE}/..` },
  });
  let log = '';
  child.stderr.on('data', (text) => (log += text));
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const ended = once(child, 'close');
  return {
    async call(name, ...rest) {
      child.stdin.write(`${JSON.stringify([name, ...rest])}\n`);
      const { value } = await lines.next();
      assert.ok(value, log);
      const { result, error } = JSON.parse(value);
      assert.ifError(error);
      return result;
    },
    async close() {
      child.stdin.end();
      assert.equal((await ended)[0], 0, log);
    },
  };
}

/**
 * One server and one browser for a file's tests. A test fails if a page throws,
 * breaks its content security policy, or asks another host for anything.
 */
export function setUp(settings = {}) {
  let server, browser;
  const contexts = [];
  const faults = [];
  const stage = new Proxy({}, { get: (_, name) => (...rest) => server.call(name, ...rest) });

  before(async () => {
    server = startStage(settings);
    browser = await launchBrowser();
  });
  afterEach(async () => {
    await Promise.all(contexts.splice(0).map((context) => context.close()));
    assert.deepEqual(faults.splice(0), []);
  });
  after(async () => {
    await browser.close();
    await server.close();
  });

  /** A window of a new browser profile, which is not signed in. */
  async function visitor(options = {}) {
    const context = await browser.newContext({ viewport: DESK, locale: 'en-US', reducedMotion: 'reduce', ...options });
    contexts.push(context);
    context.setDefaultTimeout(PATIENCE_MS);
    context.on('weberror', (event) => faults.push(event.error().stack));
    context.on('console', (message) => /Content.Security.Policy/.test(message.text()) && faults.push(message.text()));
    context.on('request', (request) => {
      if (!/^(data:|blob:|https?:\/\/(127\.0\.0\.1|[\w.-]*localhost)[:/])/.test(request.url())) faults.push(request.url());
    });
    return context.newPage();
  }

  /** The same, signed in, at a place such as "chat/ID". */
  async function open(place = '', options = {}) {
    const page = await visitor(options);
    await page.goto(await stage.cli('console'));
    await page.locator('.shell').waitFor();
    if (place) await page.evaluate((hash) => (location.hash = hash), `#/${place}`);
    return page;
  }

  return { stage, visitor, open };
}

/**
 * Runs axe on the page as it stands, in light and in dark, and checks that it
 * fits a phone's width. With SHOTS=DIR it also leaves pictures there.
 */
export async function inspect(page, name) {
  const size = page.viewportSize();
  const shoot = async (variant) => {
    if (!process.env.SHOTS) return;
    mkdirSync(process.env.SHOTS, { recursive: true });
    await page.screenshot({ path: `${process.env.SHOTS}/${name}-${variant}.png` });
  };
  if (!await page.evaluate(() => 'axe' in window)) await page.evaluate(axe.source);
  for (const [colorScheme, options] of [['dark', { runOnly: ['color-contrast'] }], ['light', {}]]) {
    await page.emulateMedia({ colorScheme });
    await shoot(colorScheme);
    const found = await page.evaluate(async (chosen) => (await window.axe.run({ iframes: false, ...chosen })).violations
      .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html.slice(0, 200)} ${failureSummary}`)), options);
    assert.deepEqual(found, [], `${name}, ${colorScheme}`);
  }
  await page.setViewportSize(PHONE);
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
  await shoot('phone');
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.width, `${name} is too wide`);
  await page.setViewportSize(size);
}
