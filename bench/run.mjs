#!/usr/bin/env node
// Runs the benchmark's rows and prints a table. README.md describes the options.
// Exits 1 if a row could not be measured; a missed target is only marked.

import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { cpus } from 'node:os';
import { fileURLToPath } from 'node:url';
import { DEFAULTS } from './client.mjs';
import { printFigure, printLine } from './figures.mjs';
import { readOptions } from './options.mjs';
import * as children from './rows/children.mjs';
import * as browser from './rows/console.mjs';
import * as engines from './rows/engines.mjs';
import * as faults from './rows/faults.mjs';
import * as growth from './rows/growth.mjs';
import * as headline from './rows/headline.mjs';
import * as network from './rows/network.mjs';
import * as phones from './rows/phones.mjs';
import * as relay from './rows/relay.mjs';

const GROUPS = {
  headline: headline.rows, growth: growth.rows, faults: faults.rows, network: network.rows, children: children.rows,
  engines: engines.rows, phones: phones.rows, relay: relay.rows, browser: browser.rows,
};
const ROWS = Object.assign({}, ...Object.values(GROUPS));
const ROW_LIMIT_MS = 30 * 60 * 1000;

function chooseRows(opt) {
  const all = opt.command || opt.pid ? 'headline' : Object.keys(GROUPS).join();
  return (opt.rows || all).split(/[ ,]+/).flatMap((name) => {
    if (Object.hasOwn(GROUPS, name)) return Object.keys(GROUPS[name]);
    if (Object.hasOwn(ROWS, name)) return name;
    throw new Error(`no row ${name}; choose from ${Object.keys({ ...GROUPS, ...ROWS }).join(', ')}`);
  });
}

async function startMock(port) {
  const script = fileURLToPath(new URL('mock-provider.mjs', import.meta.url));
  const mock = spawn(process.execPath, [script, '--port', port], { stdio: ['ignore', 'ignore', 'pipe'] });
  process.on('exit', () => mock.kill());
  const url = /^mock provider: (\S+)/.exec(await once(mock.stderr, 'data'))?.[1];
  if (!url) throw new Error(`the mock provider cannot listen on port ${port}`);
  return url;
}

async function runRow(name, opt) {
  const deadline = setTimeout(() => {
    console.error(`row ${name} did not finish`);
    process.exit(1);
  }, ROW_LIMIT_MS);
  try {
    await ROWS[name](opt, printFigure);
  } catch (error) {
    printLine(name, `FAILED: ${error.message}`);
    process.exitCode = 1;
  }
  clearTimeout(deadline);
}

try {
  const opt = readOptions({
    rows: '', build: 'build', command: '', pid: 0, mode: 'resumable', model: 'mock/mock',
    ws: DEFAULTS.ws, api: DEFAULTS.api, token: randomUUID(), 'chat-token': randomUUID(), 'mock-port': 0,
  });
  const names = chooseRows(opt);
  opt.provider = await startMock(opt['mock-port']);
  process.on('SIGINT', () => process.exit(130));
  console.log(`${cpus().length} x ${cpus()[0].model}, ${opt.mode} mode\n`);
  printLine('Work', 'Result', 'Target');
  for (const name of names) await runRow(name, opt);
} catch (error) {
  console.error(`bench: ${error.message}`);
  process.exitCode = 2;
}
process.exit();
