// The chat's frame: the composer, the tabs and the sidebar.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inspect, PHONE, setUp } from './support.mjs';

const { stage, open } = setUp();

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
const MIB = 1024 * 1024;

const box = (page) => page.getByRole('textbox', { name: 'Message', exact: true });
const button = (scope, name) => scope.getByRole('button', { name, exact: true });
const link = (scope, name) => scope.getByRole('link', { name });
const heading = (page, name) => page.getByRole('heading', { name, exact: true });
const sidebar = (page) => page.getByRole('navigation', { name: 'Main' });
const tabs = (page) => page.getByRole('navigation', { name: 'Open conversations' });
const gone = (locator) => locator.waitFor({ state: 'detached' });
const focused = (locator) => locator.and(locator.page().locator(':focus')).waitFor();
const emptied = (page) => page.locator('#message:placeholder-shown').waitFor();
const shows = (page, text) => page.getByRole('main').getByText(text).first().waitFor();
const file = (name, content) => ({ name, mimeType: 'application/octet-stream', buffer: Buffer.from(content) });

async function conversation(agent, title, { exchange, ...more } = {}) {
  const made = await stage.api('POST', '/api/v1/conversations', { agentId: agent.id, title, ...more });
  if (exchange) {
    await stage.reply(exchange[1]);
    await stage.turn(made, exchange[0]);
  }
  return made;
}

async function said({ id }) {
  const { items } = await stage.api('GET', `/conversations/${id}/messages`);
  return items.filter(({ role }) => role === 'user').map(({ content }) => content.text);
}

async function write(page, text, key = 'Enter') {
  await box(page).fill(text);
  await box(page).press(key);
  await emptied(page);
}

async function choose(page, menu, item) {
  await button(page, menu).click();
  await page.getByRole('menuitem', { name: item, exact: true }).click();
}

test('a draft with attachments and a reference outlasts a reload and a lost answer, and is sent once', async () => {
  const agent = await stage.agent({ name: 'coder' });
  await conversation(agent, 'Why checkout times out', { exchange: ['Why is checkout slow?', 'The pool has only four connections.'] });
  const chat = await conversation(agent, 'Fix the connection pool');
  const page = await open(`chat/${chat.id}`);

  await box(page).fill('Here is the log.');
  await box(page).press('Shift+Enter');
  await box(page).pressSequentially('Fix it.');
  await box(page).dispatchEvent('keydown', { key: 'Enter', isComposing: true });
  await box(page).dispatchEvent('keydown', { key: 'Enter', keyCode: 229 });

  const hostile = '<img src=x onerror=alert(1)>&name=..\\\u202egnp.png';
  const shown = '<img src=x onerror=alert(1)>&name=..__gnp.png';
  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), button(page, 'Attach files').click()]);
  await chooser.setFiles(file(hostile, 'pool exhausted at 09:14'));
  const attached = page.getByRole('list', { name: 'Attached' });
  await attached.getByText(shown).waitFor();
  assert.equal(await attached.locator('img').count(), 0);

  const hand = (type, files) => box(page).evaluate((element, [kind, given]) => {
    const data = new DataTransfer();
    for (const { name, base64, size } of given) {
      data.items.add(new File([base64 ? Uint8Array.from(atob(base64), (each) => each.charCodeAt(0)) : new Uint8Array(size)], name));
    }
    element.dispatchEvent(kind === 'paste'
      ? new ClipboardEvent(kind, { clipboardData: data, bubbles: true, cancelable: true })
      : new DragEvent(kind, { dataTransfer: data, bubbles: true, cancelable: true }));
  }, [type, files]);
  await hand('paste', [{ name: 'latency.png', base64: PNG }]);
  await attached.locator('img').waitFor();
  await hand('drop', [{ name: 'core.dump', size: 21 * MIB }, ...[...'abcdefgh'].map((letter) => ({ name: `${letter}.log`, size: 9 }))]);
  await page.getByRole('alert').getByText(/core\.dump was left out: .* 20 MiB\. h\.log was left out: a message can have 8 files/).waitFor();
  for (const letter of 'abcdefg') await button(page, `Remove ${letter}.log`).dispatchEvent('click');

  await button(page, 'Refer to a reply').click();
  const source = page.getByRole('dialog').getByRole('button', { name: /Why checkout times out/ });
  await source.waitFor();
  await inspect(page, 'reference');
  await source.click();

  await page.reload();
  await attached.locator('img[src]').waitFor();
  assert.equal(await box(page).inputValue(), 'Here is the log.\nFix it.');
  assert.equal(await attached.getByRole('listitem').count(), 3);

  // The server takes the message, and its answer is lost.
  await stage.reply('I raised the pool to twenty connections.');
  await page.route('**/api/v1/conversations/*/messages', async (route) => {
    await route.fetch();
    await route.abort();
  }, { times: 1 });
  await box(page).press('Enter');
  await page.getByRole('alert').getByText('The server cannot be reached').waitFor();
  await shows(page, 'I raised the pool');
  await inspect(page, 'composer');
  await page.reload();
  await button(page, 'Send').click();
  await emptied(page);
  await gone(attached);
  assert.deepEqual(await said(chat), ['Here is the log.\nFix it.']);
  assert.equal((await stage.api('GET', `/api/v1/conversations/${chat.id}/references`)).items.length, 1);
  assert.match(await stage.heard(), /only four connections[^]*pool exhausted|pool exhausted[^]*only four connections/);
  assert.equal((await stage.last_request()).images, 1);

  await page.getByRole('button', { name: /^Model:/ }).click();
  const dialog = page.getByRole('dialog');
  await dialog.getByLabel('Model', { exact: true }).selectOption(agent.config.model.replace('model-one', 'model-two'));
  await dialog.getByLabel('Thinking', { exact: true }).selectOption('low');
  await dialog.getByLabel('Tier', { exact: true }).selectOption('plan');
  await inspect(page, 'settings');
  await button(dialog, 'Apply').click();
  await page.getByRole('button', { name: /model-two.*low.*Plan/ }).waitFor();
  await stage.reply('Nothing else needs to change.');
  await hand('paste', [{ name: 'latency.png', base64: PNG }]);
  await button(page, 'Send').click();
  await shows(page, 'Nothing else needs to change.');
  assert.equal((await stage.last_request()).model, 'model-two');
  await page.getByRole('button', { name: /^Usage:/ }).click();
  await dialog.getByText('Model calls2').waitFor();
  await inspect(page, 'usage');
});

test('two windows steer, queue and stop one turn', async () => {
  const chat = await conversation(await stage.agent({ name: 'migrator' }), 'Move orders to Postgres');
  const [first, second] = [await open(`chat/${chat.id}`), await open(`chat/${chat.id}`)];
  const waiting = (page, text) => page.getByRole('list', { name: 'Waiting messages' }).getByRole('listitem').filter({ hasText: text });

  await stage.reply('I am reading the schema.', { gate: 'schema' });
  await write(first, 'Migrate the orders table.');
  await tabs(second).getByRole('img', { name: 'Working' }).waitFor();
  await button(first, 'Stop').waitFor();
  await write(first, 'Keep the old ids.');
  await write(first, 'Then write the changelog.', 'Alt+Enter');
  await write(first, 'Drop the old table.', 'Alt+Enter');
  await box(second).fill('Add an index on customer_id.');
  await button(second, 'Queue').click();
  await waiting(first, 'Add an index').getByText('Queued').waitFor();
  await waiting(second, 'Keep the old ids').getByText('Steering').waitFor();
  await box(first).fill('And mind the time zones');
  await inspect(first, 'queue');

  await button(waiting(second, 'changelog'), 'Edit').click();
  await second.getByRole('dialog').getByLabel('Text').fill('Then write the release notes.');
  await button(second, 'Save').click();
  await waiting(first, 'release notes').waitFor();
  await button(waiting(second, 'Drop the old table'), 'Remove').click();
  await gone(waiting(first, 'Drop the old table'));
  await button(waiting(first, 'Add an index'), 'Steer now').click();
  await waiting(second, 'Add an index').getByText('Steering').waitFor();

  await stage.reply('Ids are kept, and the index is there.');
  await stage.reply('Drafting the notes.', { gate: 'notes' });
  await stage.release('schema');
  await shows(second, 'Drafting the notes.');
  await gone(waiting(first, 'release notes'));
  assert.match(await stage.heard(), /Keep the old ids[^]*Add an index[^]*release notes/);
  assert.doesNotMatch(await stage.heard(), /Drop the old table|changelog/);

  await button(second, 'Stop').click();
  await button(first, 'Send').waitFor();
  assert.equal((await stage.api('GET', `/api/v1/conversations/${chat.id}`)).activeTurnId, null);
  assert.equal(await box(first).inputValue(), 'And mind the time zones');
});

test('projects, tabs, search and the archive', async () => {
  const agent = await stage.agent({ name: 'reviewer' });
  const page = await open('new');
  const side = sidebar(page);
  const dialog = page.getByRole('dialog');

  await button(side, 'Add a project').click();
  await dialog.getByLabel('Directory').fill('storefront');
  await button(dialog, 'Add project').click();
  await dialog.getByRole('alert').waitFor();
  await dialog.getByLabel('Directory').fill(await stage.repository('storefront'));
  await inspect(page, 'project');
  await button(dialog, 'Add project').click();
  await button(side, 'storefront').hover();
  await choose(page, 'Actions for project storefront', 'New worktree');
  await dialog.getByLabel('Branch', { exact: true }).fill('fix-login');
  await inspect(page, 'worktree');
  await button(dialog, 'Make worktree').click();
  await shows(page, '.muster/worktrees/fix-login');

  const audit = await conversation(agent, 'Audit the session cookie', {
    project: 'storefront', exchange: ['Is the cookie safe?', 'It lacks the SameSite attribute, so other sites can send it.'],
  });
  await stage.reply('Done.');
  await stage.turn(audit, 'Add it.');
  const login = await conversation(agent, 'Login loops on Safari', { project: 'fix-login' });
  const prices = await conversation(agent, 'Round prices to cents', { project: 'storefront' });
  for (const { title } of [audit, login, prices]) {
    await link(side, title).click();
    await link(tabs(page), title).waitFor();
  }
  await page.reload();
  await link(tabs(page), prices.title).waitFor();
  await button(page, `Close ${prices.title}`).click();
  await heading(page, login.title).waitFor();
  await page.goto(new URL('/', page.url()).href);
  await heading(page, login.title).waitFor();
  assert.equal(await tabs(page).getByRole('link').count(), 2);

  const search = side.getByRole('searchbox');
  await search.fill('samesite');
  await link(side, audit.title).locator('mark').waitFor();
  await gone(link(side, login.title));
  await link(side, audit.title).click();
  await shows(page, 'other sites can send it');
  await inspect(page, 'search');
  await choose(page, 'Conversation actions', 'Archive');
  await side.getByText('Nothing matches').waitFor();
  await button(side, 'Search the archive').click();
  await link(side, audit.title).waitFor();
  await search.fill('');

  await button(side, 'Show the archive').click();
  await button(side, 'fix-login').hover();
  await choose(page, 'Actions for project fix-login', 'Remove');
  await button(dialog, 'Remove').click();
  await gone(button(side, 'fix-login'));
  await page.reload();
  await button(side, 'Show the archive').click();
  await link(side.getByRole('group', { name: 'fix-login' }).filter({ hasText: 'Removed' }), login.title).waitFor();
  await inspect(page, 'archive');
  await button(page, 'Unarchive').click();
  await box(page).waitFor();
  await link(side, login.title).click();
  await shows(page, 'its project has been removed');
  await choose(page, 'Conversation actions', 'Delete');
  await button(dialog, 'Delete').click();
  await side.getByText('Nothing is archived').waitFor();

  await choose(page, 'Conversation actions', 'Rename');
  await dialog.getByLabel('Title').fill('<b>Cookies</b>');
  await button(dialog, 'Rename').click();
  await link(tabs(page), '<b>Cookies</b>').waitFor();
  await stage.api('POST', `/agents/${agent.id}/disable`);
  await shows(page, 'reviewer is disabled');
  await button(page, 'Enable').click();
  await box(page).waitFor();
  await stage.api('DELETE', `/api/v1/conversations/${audit.id}`);
  await heading(page, 'This conversation was deleted').waitFor();
  await page.evaluate(() => (location.hash = '#/chat/no-such-thing'));
  await heading(page, 'There is no such conversation').waitFor();
});

test('a lead and its executors are one row, and old conversations come on request', async () => {
  const ids = await stage.lead_with_executor(await stage.agent({ name: 'planner' }), 'fixer', 'Repair the flaky invoice test');
  await stage.api('PATCH', `/api/v1/conversations/${ids.lead}`, { title: 'Ship the billing release' });
  const page = await open(`chat/${ids.lead}`);
  const side = sidebar(page);
  const executor = side.locator(`a[href$="${ids.executor}"]`);

  await link(side, 'Ship the billing release').waitFor();
  assert.equal(await executor.count(), 0);
  await side.getByLabel('Filter by agent').selectOption({ label: 'fixer' });
  await executor.waitFor();
  assert.equal(await side.locator('.side-tree a').count(), 2);
  await side.getByLabel('Filter by agent').selectOption('');
  await gone(executor);
  await side.getByRole('searchbox').fill('flaky invoice');
  await executor.click();
  await side.getByRole('searchbox').fill('');
  await heading(page, 'Repair the flaky invoice test').waitFor();
  await write(page, 'Also check the refunds.');
  await shows(page, 'Also check the refunds.');
  await stage.team_at_rest(ids.executor);

  await stage.reply({ ToolCall: ['ask_user', { question: 'Release today?', options: ['Yes', 'No'] }] });
  await page.getByRole('link', { name: 'Lead', exact: true }).click();
  await heading(page, 'Ship the billing release').waitFor();
  await write(page, 'Are we ready?');
  await tabs(page).getByRole('img', { name: 'Waiting for you' }).waitFor();
  await button(side, '1 delegated by Ship the billing release').click();
  await button(page, 'Rounds').click();
  await button(page, 'Sub-agents').click();
  await shows(page, 'Repair the flaky invoice test');
  await inspect(page, 'lead');
  await stage.api('POST', `/api/v1/conversations/${ids.lead}/cancel`);

  await stage.many_conversations(ids.member, 205);
  await page.reload();
  await side.getByLabel('Filter by agent').selectOption({ label: 'fixer' });
  await button(side, 'Load older conversations').click();
  await gone(button(side, 'Load older conversations'));
  while (await button(side, 'Show more').count()) await button(side, 'Show more').dispatchEvent('click');
  assert.equal(await side.locator('.side-tree a', { hasText: 'Ticket' }).count(), 205);
});

test('a whole chat by keyboard alone, and the drawer of a phone', async () => {
  await stage.agent({ name: 'writer' });
  const page = await open();
  const press = (key) => page.keyboard.press(key);
  const tabTo = async (target, key = 'Tab') => {
    await target.waitFor();
    for (let left = 60; !await target.evaluate((element) => element === document.activeElement); left--) {
      assert.ok(left > 0, `${target} is out of the keyboard's reach`);
      await press(key);
    }
  };

  await focused(box(page));
  await tabTo(page.getByLabel('Agent', { exact: true }), 'Shift+Tab');
  await page.keyboard.type('writer');
  await press('Alt+Shift+G');
  await page.keyboard.type('Draft a post');
  await shows(page, 'writer works in its own workspace');
  await inspect(page, 'new-chat');
  await stage.reply('Here is a first line.', { gate: 'post' });
  await press('Enter');
  await shows(page, 'Here is a first line.');
  await focused(box(page));
  await tabTo(button(page, 'Stop'));
  await press('Enter');
  await button(page, 'Send').waitFor();
  await focused(box(page));

  await tabTo(button(page, 'Conversation actions'), 'Shift+Tab');
  await press('Enter');
  await focused(page.getByRole('menuitem', { name: 'Rename' }));
  await press('Enter');
  await focused(page.getByRole('dialog').getByLabel('Title'));
  await page.keyboard.type('Launch post\n');
  await heading(page, 'Launch post').waitFor();
  await gone(page.getByRole('dialog'));
  await press('Alt+Shift+Q');
  await heading(page, 'New chat').waitFor();
  await press('Alt+Shift+F');
  await page.keyboard.type('launch');
  await heading(page, 'Results').waitFor();
  await press('ArrowDown');
  await press('Enter');
  await heading(page, 'Launch post').waitFor();
  await focused(box(page));
  await press('Alt+Shift+F');
  await tabTo(link(page, 'Skip to content'), 'Shift+Tab');
  await press('Enter');
  await stage.reply('Shorter, then.');
  await page.keyboard.type('Shorter\n');
  await shows(page, 'Shorter, then.');

  await page.setViewportSize(PHONE);
  const opener = button(page, 'Open the sidebar');
  await tabTo(opener, 'Shift+Tab');
  await press('Enter');
  await focused(button(page, 'Close the sidebar'));
  assert.equal(await page.locator('main').evaluate(({ inert }) => inert), true);
  await press('Escape');
  await focused(opener);
  await press('Alt+Shift+F');
  await focused(page.getByRole('searchbox'));
  await press('Escape');
  await tabTo(button(page, 'Use the dark theme'));
  await inspect(page, 'drawer');
  await press('Enter');
  await page.locator('html[data-theme="dark"]').waitFor();
  await tabTo(button(page, 'Keyboard shortcuts'));
  await press('Enter');
  await page.getByRole('dialog').waitFor();
  await inspect(page, 'shortcuts');
  await press('Escape');
  await tabTo(button(page, 'Sign out'));
  await press('Enter');
  await tabTo(button(page.getByRole('dialog'), 'Sign out'));
  await press('Enter');
  await heading(page, 'Sign in to Muster').waitFor();
});
