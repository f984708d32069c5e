// The first run, the roles page, the engines and a lead's rounds. Each test goes on from the last one's server.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inspect, PHONE, setUp } from './support.mjs';

const { stage, open } = setUp({ 'teams.continuation_seconds': 600, 'providers.retries': 0 });

const button = (within, name) => within.getByRole('button', { name, exact: true });
const field = (within, name) => within.getByLabel(name, { exact: true });
const agentsByName = async () => Object.fromEntries((await stage.api('GET', '/agents')).map((agent) => [agent.name, agent]));

async function choose(within, menu, item) {
  await button(within, menu).click();
  await within.getByRole('menuitem', { name: item, exact: true }).click();
}

async function submit(page, verb) {
  await button(page.getByRole('dialog'), verb).click();
  await page.getByRole('dialog').waitFor({ state: 'detached' });
}

async function savedTeams(page) {
  await page.locator('.roles[aria-busy="false"]').waitFor();
  return (await stage.api('GET', '/api/v1/teams')).items;
}

async function say(page, text) {
  const box = page.getByRole('textbox', { name: /^Message/ });
  await box.fill(text);
  await box.press('Enter');
}

test('the first run leads from an empty server to a reply', async () => {
  const { url, key } = await stage.provider();
  await stage.offer_models('claude-haiku-4-5', 'claude-sonnet-4-5', 'claude-sonnet-4-6', 'claude-opus-4-6');
  const page = await open();
  await page.getByRole('radio', { name: 'Anthropic' }).waitFor();
  await inspect(page, 'start-provider');

  await page.getByRole('radio', { name: 'Demo' }).check();
  await button(page, 'Continue').click();
  await page.getByRole('heading', { name: 'Create your agent' }).waitFor();
  assert.equal(await field(page, 'Model').inputValue(), 'demo/script');
  await button(page, 'Back').click();

  await page.getByRole('radio', { name: 'Another' }).check();
  await field(page, 'Name').fill('demo');
  await field(page, 'API').selectOption('anthropic');
  await field(page, 'Address').fill(url);
  await field(page, 'API key').fill('sk-mistyped');
  await button(page, 'Check and continue').click();
  await page.getByText('There is already a provider named demo.').waitFor();
  await field(page, 'Name').fill('acme');
  await button(page, 'Check and continue').click();
  await page.getByText('acme refused this key').waitFor();
  assert.deepEqual(await stage.provider_take_refusals(), ['the API key is wrong']);
  assert.deepEqual(await stage.api('GET', '/credentials'), []);
  await inspect(page, 'start-refused');
  await field(page, 'API key').fill(` ${key} `);
  await page.keyboard.press('Enter');

  await page.getByRole('radio', { name: 'Coder' }).check();
  await inspect(page, 'start-agent');
  await button(page, 'Create and chat').click();
  await stage.reply('Hello! What shall we build?');
  await say(page, 'Hello');
  await page.getByRole('main').getByText('Hello! What shall we build?').first().waitFor();
  const { config } = (await agentsByName()).coder;
  assert.deepEqual([config.model, config.allowHosts], ['acme/claude-sonnet-4-6', ['npm', 'pip', 'github']]);
});

test('a team is built by dragging and by keyboard', async () => {
  await stage.api('POST', '/agents', { name: 'planner', model: 'acme/claude-opus-4-6', systemPrompt: '', role: 'Plans the work, and merges it' });
  const page = await open('team', { serviceWorkers: 'block' });
  const dialog = page.getByRole('dialog');
  const card = (name) => page.getByRole('listitem', { name, exact: true });
  const slot = (name) => page.getByRole('group', { name, exact: true });

  await button(page, 'New agent').click();
  for (const [name, text] of [['Name', 'reviewer'], ['Role', 'Reads code, and changes nothing'], ['Prompt', 'Report real faults first.'],
    ['Hosts', 'npm, docs.example.org'], ['Workspace', 'shop']]) await field(dialog, name).fill(text);
  await field(dialog, 'Tier').selectOption('plan');
  await field(dialog, 'Thinking').selectOption('high');
  await button(dialog, 'Create').click();
  await dialog.getByRole('alert').getByText('absolute').waitFor();
  await inspect(page, 'agent-dialog');
  await field(dialog, 'Workspace').fill('');
  await submit(page, 'Create');
  await choose(page, 'Actions for reviewer', 'Edit');
  await field(dialog, 'Model').selectOption('Another model…');
  await page.keyboard.type('acme/unlisted\n');
  await submit(page, 'Save');
  const { planner, coder, reviewer } = await agentsByName();
  assert.deepEqual({ ...reviewer.config, workspace: '' }, {
    name: 'reviewer', role: 'Reads code, and changes nothing', systemPrompt: 'Report real faults first.', model: 'acme/unlisted',
    tier: 'plan', thinking: 'high', allowHosts: ['npm', 'docs.example.org'], workspace: '',
  });

  await button(page, 'Create a team').click();
  await page.keyboard.type('Shop\n');
  await card('planner').dragTo(slot('Lead of Shop'));
  await card('coder').dragTo(slot('Members of Shop'));
  await button(page, 'Add a member to Shop').press('Enter');
  await page.getByRole('menu').waitFor();
  await page.keyboard.press('ArrowDown');
  await page.keyboard.press('Enter');
  await field(page, 'Review, routine').selectOption('reviewer');
  await page.getByText('5 gaps').waitFor();
  await choose(page, 'Fill the gaps', 'Give them to coder');
  await page.getByLabel('Hard tasks apart').check();
  await field(page, 'Bug fix, hard').selectOption('coder');
  await button(page, 'Model and thinking for Bug fix, hard').click();
  await field(dialog, 'Model').selectOption('acme/claude-opus-4-6');
  await field(dialog, 'Thinking').selectOption('high');
  await inspect(page, 'pick-dialog');
  await submit(page, 'Save');
  for (const name of ['Refactor', 'Investigate']) {
    await choose(page, `Actions for ${name}`, 'Remove');
    await submit(page, 'Remove');
  }

  // Another client saves between this one's reading and its writing.
  await page.route('**/api/v1/teams', async (route) => {
    const { items } = await stage.api('GET', '/api/v1/teams');
    if (route.request().method() === 'PUT' && items.length === 1) await stage.api('PUT', '/api/v1/teams', { items: [...items, { name: 'Website' }] });
    await route.continue();
  });
  await button(page, 'Task type').click();
  await field(dialog, 'Name').fill('Security audit');
  await field(dialog, 'When to use it').fill('Payments or logins are touched.');
  await submit(page, 'Add');
  await page.unroute('**/api/v1/teams');
  await choose(page, 'Actions for the team Shop', 'Name and tasks at once');
  await field(dialog, 'Name').fill('Storefront');
  await field(dialog, 'Tasks at once').fill('3');
  await submit(page, 'Save');

  const [shop, website] = await savedTeams(page);
  const normal = { profile: coder.id };
  assert.equal(website.name, 'Website');
  assert.deepEqual({ ...shop, types: shop.types.map(({ id }) => id) }, {
    id: shop.id, name: 'Storefront', parallel: 3, lead: planner.id, members: [coder.id, reviewer.id],
    types: ['feature', 'bug-fix', 'docs', 'review', 'security-audit'],
    assign: {
      feature: { normal }, docs: { normal }, review: { normal: { profile: reviewer.id } },
      'bug-fix': { normal, hard: { ...normal, model: 'acme/claude-opus-4-6', thinking: 'high' } },
    },
  });
  await inspect(page, 'roles');

  await slot('Members of Website').scrollIntoViewIfNeeded();
  await card('planner').dragTo(slot('Members of Website'));
  await page.getByText('planner leads Storefront').waitFor();

  await page.setViewportSize(PHONE);
  await choose(page, 'reviewer in Storefront', 'Take out of the team');
  await choose(page, 'Choose the lead of Website', 'reviewer');
  await page.getByText('A lead in the plan tier delegates nothing').waitFor();
  await page.getByText('2 gaps').scrollIntoViewIfNeeded();
  const moved = await savedTeams(page);
  assert.deepEqual([moved[0].members, moved[0].assign.review, moved[1].lead], [[coder.id], { normal: {} }, reviewer.id]);

  await choose(page, 'Actions for coder', 'Disable');
  await page.getByText('6 gaps').waitFor();
  await choose(page, 'Actions for coder', 'Enable');
  await page.getByText('2 gaps').waitFor();
  await choose(page, 'Actions for reviewer', 'Delete');
  await submit(page, 'Delete');
  await choose(page, 'Actions for the team Website', 'Remove');
  await submit(page, 'Remove');
  assert.deepEqual((await savedTeams(page)).map(({ name }) => name), ['Storefront']);
  assert.deepEqual(Object.keys(await agentsByName()).sort(), ['coder', 'planner']);
});

test('an engine logs in, and fails to install, in a terminal', async () => {
  await stage.shelve_engines();
  const page = await open('team/engines');
  const dialog = page.getByRole('dialog');
  const mine = page.getByRole('listitem', { name: 'mine' });
  await mine.getByText('Installed 1.2.3').waitFor();
  await inspect(page, 'engines');
  await button(mine, 'Log in').click();
  await dialog.getByText('Enter the code:').first().waitFor();
  await dialog.getByRole('textbox').pressSequentially('sesame\n');
  await dialog.getByText('The login has finished.').waitFor();
  await inspect(page, 'engine-login');
  await submit(page, 'Done');

  await button(page.getByRole('listitem', { name: 'Pi', exact: true }), 'Install').click();
  await dialog.getByText('It did not finish.').waitFor();
});

test('the rounds show a delegation with its report, and stop another', async () => {
  const id = await stage.staff();
  const page = await open(`chat/${id}`);
  const chips = page.getByRole('group', { name: /^Task for fixer/ });
  const rounds = page.getByRole('region', { name: 'Rounds' });
  const task = 'Fix the rounding of cart totals';
  const delegate = async (said, ...after) => {
    await stage.reply(said, { ToolCall: ['muster_delegate', { type: 'bug-fix', hard: false, task }] });
    await stage.reply(...after);
  };
  await button(page, 'Rounds').click();

  await delegate('That looks like a rounding fault.', { gate: 'lead' }, 'I have asked **fixer** to look into it.');
  await stage.member_replies({ gate: 'member' }, 'Fixed: totals are now rounded once.\n\n- `cart.ts` rounded each line\n- 42 tests pass');
  await say(page, 'The cart’s total is a cent off. Please fix it.');
  await chips.getByText('Queued').waitFor();
  await stage.release('lead');
  await chips.getByText('Running').waitFor();

  // The report must wait for a turn of the user's.
  await stage.reply({ gate: 'busy' }, 'Not yet.');
  await stage.reply('The totals are right now, and the tests pass.');
  await say(page, 'Any news?');
  await rounds.getByText('Any news?').waitFor();
  await stage.release('member');
  await chips.getByText('Unreported').waitFor();
  await stage.release('busy');
  await page.locator('.round-report').getByText('42 tests pass').waitFor();
  await rounds.getByText('The totals are right now').waitFor();
  await chips.getByText('Unreported').waitFor({ state: 'detached' });

  // The same words again, so only its id tells this task from the first.
  await delegate('Invoices share that code.', 'It is under way.');
  await stage.member_replies({ gate: 'never' });
  await say(page, 'Do the same for invoices.');
  await chips.nth(1).getByText('Running').waitFor();
  await stage.await_gate('never');
  await button(chips.nth(1), 'Stop').click();
  await chips.nth(1).getByText('Interrupted by you').waitFor();

  await delegate('Once more.', { gate: 'held' });
  await say(page, 'Try again.');
  await stage.await_gate('held');
  await button(chips.nth(2), 'Stop').click();
  await chips.nth(2).getByText('Cancelled').waitFor();
  await stage.api('POST', `/api/v1/conversations/${id}/cancel`);
  await rounds.getByText('Stopped', { exact: true }).waitFor();

  await delegate('With a question first.', 'Sent.');
  await stage.member_replies({ ToolCall: ['ask_user', { question: 'Round half up?', options: ['Yes', 'No'] }] });
  await say(page, 'Go on after all.');
  await chips.nth(3).getByText('Waiting for you').waitFor();
  await stage.member_replies({ Status: [529, 'Overloaded'] });
  const [question] = (await stage.api('GET', '/api/v1/requests')).items;
  await stage.api('POST', `/api/v1/requests/${question.id}/answer`, { answer: 'Yes' });
  await chips.nth(3).getByText('Awaiting continuation 1/5').waitFor();
  await inspect(page, 'rounds');
  await stage.reply('The server restarted, so I will check the work.');
  await stage.stop();
  await stage.start();
  await chips.nth(3).getByText('Unconfirmed').waitFor();

  await page.reload();
  await rounds.getByText('The server restarted').waitFor();
  await chips.nth(3).waitFor();
  const { items } = await stage.api('GET', `/api/v1/delegations?conversationId=${id}`);
  assert.deepEqual(items.map(({ status }) => status), ['done', 'interrupted-user', 'cancelled', 'unconfirmed']);
  assert.deepEqual(await chips.locator('.badge').allTextContents(), ['Done', 'Interrupted by you', 'Cancelled', 'Unconfirmed']);
  await chips.first().getByRole('link', { name: 'Open' }).click();
  await page.waitForURL(`**/#/chat/${items[0].session}`);
});
