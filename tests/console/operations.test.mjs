// The Server pages. Every provider, platform and relay here is a local one, given by its address.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inspect, setUp } from './support.mjs';

const { stage, open } = setUp({ 'webhook.port': 0, 'spend.server_daily_cost': 25 });

const HOSTILE = '<img src=x onerror=alert(1)>&"\'';

const get = (path) => stage.api('GET', path);
const press = (scope, name) => scope.getByRole('button', { name, exact: true }).click();
const entry = (page, name) => page.locator('.record').filter({ has: page.getByRole('heading', { name, exact: true }) });
const dialog = (page) => page.getByRole('dialog').last();
const tab = (page, name) => page.getByRole('navigation', { name: 'Server pages' }).getByRole('link', { name }).click();

async function fill(page, fields) {
  for (const [label, value] of Object.entries(fields)) await dialog(page).getByLabel(label, { exact: true }).fill(value);
}

/** Presses a dialog's button, and waits until that dialog has gone. */
async function submit(page, name) {
  const form = await dialog(page).elementHandle();
  await press(dialog(page), name);
  await form.waitForElementState('hidden');
}

async function refused(page, name, why) {
  await press(dialog(page), name);
  await dialog(page).getByRole('alert').getByText(why).waitFor();
}

async function choose(page, name, item) {
  await press(page, `More for ${name}`);
  await page.getByRole('menuitem', { name: item }).click();
}

async function remove(page, name) {
  await choose(page, name, 'Remove');
  await submit(page, 'Remove');
  await entry(page, name).waitFor({ state: 'detached' });
}

async function scan(page) {
  return stage.phone_scan((await page.getByRole('img', { name: 'Pairing code' }).screenshot()).toString('base64'));
}

let made;
function team() {
  return (made ??= (async () => ({
    coder: await stage.agent({ name: 'coder', dailyCost: '5' }),
    hostile: await stage.agent({ name: HOSTILE }),
  }))());
}

test('processes are restarted, and what they spent is shown', async () => {
  const { coder } = await team();
  const models = ['anthropic/claude-sonnet-4-6', 'openai/gpt-5', 'google/gemini-2.5-pro'];
  const spenders = ['coder', 'reviewer', 'researcher', 'writer', HOSTILE, 'triage', 'tester', 'scribe'];
  await stage.spend_past(spenders.map((name, i) => [name, models[i % 3]]), 29);
  const chat = await stage.api('POST', '/api/v1/conversations', { agentId: coder.id, title: 'Fix the flaky upload test' });
  await stage.reply({ ToolCall: ['ls', {}] });
  await stage.turn(chat, 'What is here?');

  const page = await open('server');
  const rows = page.getByRole('group', { name: 'Processes' }).getByRole('row');
  await rows.filter({ hasText: 'journald' }).getByText(/^\d+%$/).waitFor();
  const texts = await rows.allInnerTexts();
  assert.match(texts[texts.findIndex((text) => text.includes('coder')) + 1], /toolbox[^]*Fix the flaky upload test[^]*iB/);
  await inspect(page, 'processes');
  for (const [name, role] of [['mgmtd', 'mgmtd'], ['coder', 'agentd']]) {
    const pids = async () => (await get('/api/v1/status')).processes.filter((each) => each.role === role).map(({ pid }) => pid);
    const [old] = await pids();
    await press(page, `Restart ${name}`);
    await submit(page, 'Restart');
    await rows.getByRole('cell', { name: `${old}`, exact: true }).waitFor({ state: 'detached' });
    assert.ok(!(await pids()).includes(old));
  }

  await tab(page, 'Spend');
  const money = ({ knownCost }) => Number(knownCost).toLocaleString('en-US', { style: 'currency', currency: 'USD' });
  const cost = (by, name) => page.getByRole('group', { name: `Spend by ${by}` }).getByRole('row').filter({ hasText: name })
    .getByRole('cell').last().innerText();
  for (const row of (await get('/api/v1/usage?by=agent')).rows) assert.equal(await cost('agent', row.agent), money(row));
  // Over 200 rows, and so two pages: six layers on each past day, and today's call.
  assert.equal(await page.locator('.spend-chart rect').count(), 29 * 6 + 1);
  await page.getByRole('row', { name: /Whole server.*of \$25\.00/ }).waitFor();
  await page.getByRole('row', { name: /coder.*of \$5\.00 36 of 2B/ }).waitFor();
  await inspect(page, 'spend');
  await page.getByLabel('Split').selectOption('model');
  await page.getByLabel('Period').selectOption('7');
  const since = new Date(Date.now() - 6 * 86_400_000).toISOString().slice(0, 10);
  const week = await get(`/api/v1/usage?by=model&since=${since}`);
  assert.equal(await cost('model', models[1]), money(week.rows.find(({ model }) => model === models[1])));
  await page.getByText('Show each day').click();
  assert.equal(await cost('day', 'Total'), money(week.total));
});

test('providers, credentials and MCP servers are added and removed', async () => {
  const { coder } = await team();
  const fake = await stage.provider();
  const page = await open('server/providers');
  await press(page, 'Add provider');
  await dialog(page).getByRole('radio', { name: 'Another' }).check();
  await dialog(page).getByLabel('API', { exact: true }).selectOption('anthropic');
  await fill(page, { Name: 'office', Address: fake.url, 'API key': fake.key });
  await submit(page, 'Check and continue');
  await press(entry(page, 'office'), 'Check');
  await entry(page, 'office').getByText('Works').waitFor();
  await choose(page, 'office', 'Replace the key');
  await fill(page, { Value: 'a-wrong-key' });
  await submit(page, 'Store');
  await press(entry(page, 'office'), 'Check');
  await entry(page, 'office').getByText('It refused the key').waitFor();
  assert.deepEqual(await stage.provider_take_refusals(), ['the API key is wrong']);

  await press(page, 'Add credential');
  await fill(page, { Name: 'office', Value: 'tracker-secret-4711' });
  await refused(page, 'Store', 'That is a provider');
  await fill(page, { Name: 'TRACKER_TOKEN' });
  await submit(page, 'Store');
  await entry(page, 'TRACKER_TOKEN').waitFor();
  await inspect(page, 'providers');
  assert.doesNotMatch(await page.content(), /tracker-secret-4711|a-wrong-key/);
  await remove(page, 'office');
  assert.ok(!(await get('/api/v1/providers')).some(({ name }) => name === 'office'));
  assert.ok(!(await get('/credentials')).includes('office-api-key:default'));

  await tab(page, 'MCP servers');
  await press(page, 'Add server');
  await dialog(page).getByText('More options').click();
  await fill(page, { Name: 'tracker', Program: 'tracker-mcp', Arguments: `--title\n${HOSTILE}`, 'Secret variables': 'TOKEN=absent' });
  await dialog(page).getByLabel('coder').check();
  await refused(page, 'Add server', 'no such credential');
  await inspect(page, 'mcp-add');
  await fill(page, { 'Secret variables': 'TOKEN=TRACKER_TOKEN', Directories: '/no/such/place:ro' });
  await refused(page, 'Add server', '/no/such/place is missing');
  await fill(page, { Directories: '' });
  await submit(page, 'Add server');
  await entry(page, 'tracker').getByText('Used by coder').waitFor();
  const definition = { name: 'tracker', command: ['tracker-mcp', '--title', HOSTILE], secrets: ['TOKEN=TRACKER_TOKEN'] };
  assert.deepEqual(await get('/api/v1/mcp-servers'), [{ ...definition, agents: ['coder'] }]);
  await inspect(page, 'mcp');
  await choose(page, 'tracker', 'Edit');
  await dialog(page).getByLabel('coder').uncheck();
  await submit(page, 'Save');
  assert.deepEqual((await get(`/agents/${coder.id}`)).config.mcpServers, []);
  assert.deepEqual(await get('/api/v1/mcp-servers'), [{ ...definition, agents: [] }]);
  await remove(page, 'tracker');
  assert.deepEqual(await get('/api/v1/mcp-servers'), []);

  await tab(page, 'Providers');
  await remove(page, 'TRACKER_TOKEN');
  assert.ok(!(await get('/credentials')).includes('TRACKER_TOKEN'));
});

test('channels are added, and a stranger is accepted and revoked', async () => {
  await team();
  const telegram = await stage.platform_start('telegram');
  const whatsapp = await stage.platform_start('whatsapp');
  const secrets = async () => (await get('/credentials')).filter((key) => key.startsWith('channel:'));
  const page = await open('server/channels');
  const begin = async (platform, fields) => {
    await press(page, 'Add channel');
    await dialog(page).getByLabel('Platform').selectOption(platform);
    await dialog(page).getByLabel('Answered by').selectOption('coder');
    await dialog(page).getByText('More options').click();
    await fill(page, fields);
  };

  await begin('Telegram', { Name: 'home', 'API address': telegram.url, 'Bot token': '1:wrong' });
  await refused(page, 'Add channel', /token|Unauthorized/);
  assert.deepEqual(await secrets(), []);
  await fill(page, { 'Bot token': telegram.token });
  await submit(page, 'Add channel');

  await begin('WhatsApp', {
    Name: 'home', 'API address': whatsapp.url, 'Phone number ID': whatsapp.phone_number_id,
    'Access token': whatsapp.token, 'App secret': whatsapp.app_secret,
  });
  await refused(page, 'Add channel', 'already exists');
  await inspect(page, 'channel-add');
  await fill(page, { Name: 'shop' });
  await submit(page, 'Add channel');
  await entry(page, 'shop').getByText('Running').waitFor();
  assert.ok(await stage.whatsapp_subscribe(...await dialog(page).locator('dd code').allInnerTexts()));
  await inspect(page, 'channel-webhook');
  await submit(page, 'Done');

  const told = await stage.telegram_say('Ann Lee', 'Hello', 'code');
  await stage.telegram_say(HOSTILE, 'Hello', 'code');
  const { code } = (await get('/api/v1/channels/home')).strangers.find((each) => told.includes(each.code));
  await choose(page, 'home', 'Accept a code');
  await fill(page, { Code: code });
  await submit(page, 'Accept');
  await stage.reply('The build is green.');
  await stage.telegram_say('Ann Lee', 'How is the build?', 'The build is green.');
  const waiting = page.getByRole('list', { name: 'Waiting to be accepted' });
  await waiting.getByText(HOSTILE).waitFor();
  await inspect(page, 'channels');
  await waiting.getByRole('button').click();
  await press(page, `Revoke ${HOSTILE}`);
  await submit(page, 'Revoke');
  assert.deepEqual((await get('/api/v1/channels/home')).senders.map(({ name }) => name), ['Ann Lee']);

  await stage.telegram_void_token();
  await entry(page, 'home').getByText('Failing').waitFor();
  assert.ok((await entry(page, 'home').getByRole('alert').innerText()).includes((await get('/api/v1/channels/home')).problem.slice(1)));
  await remove(page, 'home');
  await remove(page, 'shop');
  assert.deepEqual([await get('/channels'), await secrets()], [[], []]);
});

test('a schedule is created, run, paused, resumed and removed', async () => {
  const { hostile } = await team();
  const prompt = 'Summarize yesterday’s commits';
  const other = await stage.api('POST', '/api/v1/schedules', { agentId: hostile.id, prompt: HOSTILE, every: '6h' });
  const mine = async () => (await get('/api/v1/schedules')).items.find(({ id }) => id !== other.id);
  const page = await open('server/schedules', { timezoneId: 'Europe/Oslo' });
  await press(page, 'New schedule');
  await dialog(page).getByLabel('Agent').selectOption('coder');
  await dialog(page).getByLabel('Repeat').selectOption('cron');
  await fill(page, { Prompt: prompt, Expression: 'often' });
  await refused(page, 'Create', /cron/i);
  await dialog(page).getByLabel('Repeat').selectOption('weekdays');
  await fill(page, { Time: '08:05' });
  await inspect(page, 'schedule-add');
  await submit(page, 'Create');
  await entry(page, prompt).getByText('On weekdays at 08:05').waitFor();
  const { cron, timeZone, agentName } = await mine();
  assert.deepEqual([cron, timeZone, agentName], ['5 8 * * mon-fri', 'Europe/Oslo', 'coder']);

  await press(entry(page, prompt), 'Run now');
  await choose(page, prompt, 'Last runs');
  await dialog(page).getByText('Completed').waitFor();
  assert.ok((await stage.heard()).includes(prompt));
  await inspect(page, 'schedule-runs');
  await press(page, 'Close');
  await choose(page, prompt, 'Pause');
  await entry(page, prompt).getByText('Paused').waitFor();
  assert.equal((await mine()).state, 'paused');
  await entry(page, HOSTILE).waitFor();
  await inspect(page, 'schedules');
  await choose(page, prompt, 'Resume');
  await entry(page, prompt).getByText('Paused').waitFor({ state: 'detached' });
  assert.equal((await mine()).state, 'active');
  await remove(page, prompt);
  assert.equal(await mine(), undefined);
});

test('a phone can use the code, on the LAN and through a relay, until it is revoked', async () => {
  const relay = await stage.relay_start();
  const page = await open('server/devices', { colorScheme: 'dark' });
  await press(page, 'Pair a device');
  await dialog(page).getByText('Enroll at a relay first').waitFor();
  await fill(page, { Name: 'pixel' });
  await submit(page, 'Show the code');
  const near = await scan(page);
  assert.equal(await stage.phone_status(near), 200);
  await dialog(page).getByText('Only the server itself can reach').waitFor();
  await inspect(page, 'device-code');
  await submit(page, 'Done');
  assert.ok(!(await page.evaluate(() => document.body.outerHTML + JSON.stringify(localStorage))).includes(near.chatToken));

  await tab(page, 'Relay');
  const enroll = async (token) => {
    await press(page, 'Enroll');
    await dialog(page).getByText('can read all the traffic').waitFor();
    await fill(page, { 'Relay’s URL': relay.url, Address: 'home', 'Organization’s token': token });
  };
  await enroll('wrong');
  await refused(page, 'Enroll', /relay/);
  await inspect(page, 'relay-enroll');
  await fill(page, { 'Organization’s token': relay.token });
  await submit(page, 'Enroll');
  await page.getByText('Connected', { exact: true }).waitFor();
  await inspect(page, 'relay');
  await press(page, 'Pair a device');
  await fill(page, { Name: 'iphone' });
  await submit(page, 'Show the code');
  const far = await scan(page);
  assert.equal(far.host, (await get('/api/v1/relay')).host);
  assert.equal(await stage.phone_status(far), 200);
  await submit(page, 'Done');
  await entry(page, 'iphone').waitFor();
  await inspect(page, 'devices');
  await press(page, 'Revoke pixel');
  await submit(page, 'Revoke');
  assert.equal(await stage.phone_status(near), 401);

  await tab(page, 'Relay');
  await press(page, 'Leave');
  await submit(page, 'Disconnect');
  await enroll(relay.token);
  await submit(page, 'Enroll');
  await page.getByText('Connected', { exact: true }).waitFor();
  assert.equal(await stage.phone_status(far), 200);
  await press(page, 'Leave');
  await dialog(page).getByLabel('retire the address for good').check();
  await inspect(page, 'relay-leave');
  await submit(page, 'Retire for good');
  assert.deepEqual([(await get('/api/v1/relay')).state, (await get('/api/v1/devices')).items], ['off', []]);
  await enroll(relay.token);
  await refused(page, 'Enroll', 'never given out');
});

test('the audit log is paged and filtered, and its records stay text', async () => {
  await team();
  await stage.wrong_login();
  for (let n = 1; n <= 12; n++) {
    await stage.api('POST', '/credentials', { key: `DEPLOY_KEY_${n}`, value: 'v' });
    await stage.api('DELETE', `/credentials/DEPLOY_KEY_${n}`);
  }
  await stage.api('DELETE', `/credentials/${encodeURIComponent(HOSTILE)}`);
  const page = await open('server/audit');
  const rows = page.getByRole('group', { name: 'Records' }).locator('tbody tr');
  const times = async () => {
    await rows.first().waitFor();
    return rows.locator('time').evaluateAll((all) => all.map((each) => each.dateTime));
  };
  const expected = async (query) => (await get(`/api/v1/audit?${query}`)).items.map(({ firstAt }) => firstAt);

  await rows.getByText(`Remove credential ${HOSTILE}`).waitFor();
  await page.getByLabel('Kind').selectOption('admin');
  const first = await times();
  await press(page, 'Older');
  await page.getByText('Page 2').waitFor();
  assert.deepEqual([...first, ...await times()], await expected('kind=admin&limit=50'));
  await inspect(page, 'audit');
  await press(page, 'Newer');
  await page.getByText('Page 1').waitFor();
  assert.deepEqual(await times(), first);

  await page.getByLabel('Agent', { exact: true }).fill(HOSTILE);
  await page.keyboard.press('Enter');
  await rows.getByText(`Create agent ${HOSTILE}`).waitFor();
  assert.deepEqual(await times(), await expected(`kind=admin&agent=${encodeURIComponent(HOSTILE)}`));
  assert.equal(await page.locator('main img').count(), 0);
  await page.getByLabel('Agent', { exact: true }).fill('');
  await page.getByLabel('Kind').selectOption('login');
  await rows.getByText('Request from 127.0.0.1').first().waitFor();
  await page.getByLabel('Since').fill('2999-01-01');
  await page.getByText('No such record').waitFor();
});
