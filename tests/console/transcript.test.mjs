// A conversation as it is read: its rows, its cards and its sub-agents, through faults and without a server.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inspect, setUp } from './support.mjs';

const { stage, open } = setUp();

const call = (name, input) => ({ ToolCall: [name, input] });
const messages = (page) => page.getByRole('region', { name: 'Messages' });
const fold = (page, name) => page.getByRole('button', { name });
const replies = (page) => page.locator('.reply .markdown').allInnerTexts();
const idle = (page) => page.locator('.transcript-pulse').waitFor({ state: 'detached' });

async function begin(name, title, config = {}) {
  const agent = await stage.agent({ name, ...config });
  const conversation = await stage.api('POST', '/api/v1/conversations', { agentId: agent.id, title });
  const say = (text, more) => stage.api('POST', `/api/v1/conversations/${conversation.id}/messages`, { text, ...more });
  return { agent, conversation, say, page: await open(`chat/${conversation.id}`, { permissions: ['clipboard-read', 'clipboard-write'] }) };
}

const CODE = 'def total(items):\n    # Round once, at the end.\n    return round(sum(i.price for i in items), 2)';
const ANSWER = `## The totals are right again

Each line was rounded **before** it was added, so long invoices drifted by a cent. See [the decimal module](https://docs.python.org/3/library/decimal.html).

\`\`\`python
${CODE}
\`\`\`

| Invoice | Before | After |
|---|--:|--:|
| 1041 | 99.99 | 100.00 |

1. \`total()\` rounds once.

2. All 14 tests pass.`;

test('a turn is the same in two windows and after a reload, and either window answers', async () => {
  const { agent, conversation, say, page } = await begin('ada', 'Fix the invoice totals', { askTools: ['bash'] });
  await page.getByText('No messages yet').waitFor();
  const other = await open(`chat/${conversation.id}`);

  const source = await stage.api('POST', '/api/v1/conversations', { agentId: agent.id, title: 'Rounding rules' });
  await stage.reply('Finance rounds half up.');
  await stage.turn(source, 'How do we round?');
  const reference = await stage.api('POST', `/api/v1/conversations/${conversation.id}/references`, { conversationId: source.id });
  const picture = await page.screenshot({ clip: { x: 0, y: 0, width: 240, height: 240 } });

  const plan = (...statuses) => call('task', {
    todos: ['Find the drift', 'Round once', 'Run the tests'].map((content, index) => ({ content, status: statuses[index] ?? 'pending' })),
  });
  await stage.reply({ Thinking: ['A cent off smells of rounding.'] }, 'I will look at how the lines are added.', plan('in_progress'),
    call('write', { path: 'invoice.py', content: 'def total(items):\n    return sum(round(i.price, 2) for i in items)\n' }));
  await stage.reply(call('ask_user', { question: 'Should totals round **half up**?', options: ['Half up', 'Half even'] }));
  await stage.reply(
    call('edit', { path: 'invoice.py', edits: [{ oldText: 'sum(round(i.price, 2) for i in items)', newText: 'round(sum(i.price for i in items), 2)' }] }),
    plan('completed', 'completed', 'in_progress'));
  await stage.reply(call('bash', { command: 'rm -r build' }));
  await stage.reply(call('bash', { command: 'echo collected $((7 * 2)) tests; until [ -e go ]; do sleep 0.05; done; seq 30000' }));
  await stage.reply(...ANSWER.slice(0, -19).match(/.{1,9}/gs), { gate: 'answer' }, ANSWER.slice(-19));
  await say('Invoice 1041 is a cent short. Can you find out why?', {
    images: [{ mediaType: 'image/png', data: picture.toString('base64') }],
    files: [await stage.attach_file(conversation, 'invoice-1041.csv', 'price\n33.333\n')],
    references: [reference.id],
  });

  await other.getByRole('group', { name: 'ada asks' }).waitFor();
  await page.getByRole('button', { name: 'Half up', exact: true }).waitFor();
  await messages(page).getByRole('img', { name: 'Image 1' }).waitFor();
  await messages(page).getByText('invoice-1041.csv').waitFor();
  await messages(page).getByRole('button', { name: 'Rounding rules' }).waitFor();
  await inspect(page, 'transcript-question');
  await other.getByRole('button', { name: 'Half up', exact: true }).click();

  const card = (window, command) => window.getByRole('group', { name: 'ada wants to use bash' }).filter({ hasText: command });
  await card(page, 'rm -r build').getByRole('textbox').fill('Keep the build');
  await page.keyboard.press('Enter');
  await card(page, 'seq 30000').waitFor();
  await inspect(page, 'transcript-approval');
  await card(other, 'seq 30000').getByRole('button', { name: 'Allow' }).click();
  await page.getByRole('group', { name: 'Output' }).getByText('collected 14 tests').waitFor();
  assert.equal(await page.locator('.request').count(), 0);
  await say('Mention the tests, too.');
  await stage.touch_in_workspace(agent, 'go');

  await messages(page).getByText('rounds once.').waitFor();
  await stage.release('answer');
  for (const window of [page, other]) await window.getByRole('button', { name: 'Copy the reply' }).waitFor();
  await page.getByRole('button', { name: 'Copy the code' }).click();
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), CODE);
  await page.locator('.markdown-code .is-keyword').first().waitFor();
  assert.equal(await page.locator('.markdown ol > li').count(), 2);
  await inspect(page, 'transcript-answer');

  const streamed = await messages(page).innerText();
  assert.match(streamed, /Sent during the turn\s+Mention the tests, too\./);
  await other.reload();
  await other.locator('.diff-line.added').getByText('round(sum(').waitFor();
  await messages(other).getByRole('button', { name: 'Rounding rules' }).waitFor();
  assert.equal(await messages(other).innerText(), streamed);

  await fold(page, /rm -r build Denied/).click();
  await page.getByText(/denied this call.*Keep the build/).waitFor();
  await fold(page, /^Thinking/).click();
  await page.getByText('A cent off smells of rounding.').waitFor();
  await fold(page, /seq 30000/).click();
  await page.getByRole('button', { name: 'Show all' }).click();
  assert.equal((await page.getByRole('dialog').getByRole('group', { name: 'Output' }).innerText()).split('\n').length, 30_001);
});

test('hostile Markdown and names stay text', async () => {
  const { conversation, say, page } = await begin('mallory', 'Hostile');
  const markup = '<img src=x onerror=window.hit=1>';
  await stage.reply(call(markup, { [markup]: markup }), call('constructor', { path: 7 }), call('task', { todos: [{ content: markup, status: 'pending' }] }),
    call('write', { path: `${markup}.html`, content: '<script>window.hit=1</script>' }), call('edit', { path: 'a', edits: [null, 3] }),
    call('bash', { command: 'true #\u202e txt' }));
  await stage.reply([
    markup, '<script>window.hit=1</script><style>body{display:none}</style><iframe src="/"></iframe><form><input autofocus></form>',
    '[a](javascript:window.hit=1) [b](JaVaScRiPt&colon;window.hit=1) [c](data:text/html,x) [d](/api/v1/state) [e](#code=abc) [f](//example.invalid)',
    '![pixel"><b>](https://example.invalid/pixel.png) ![inline](data:image/png;base64,AAAA) <https://example.invalid/ok> main.py',
    '```"><img/src=x>\n</code></pre><script>window.hit=1</script>\n```', `${'>'.repeat(500)} deep`, 'W'.repeat(2000), 'The end.',
  ].join('\n\n'));
  await say(`${markup} **not bold**`, { files: [await stage.attach_file(conversation, `${markup}.txt`, 'x')] });
  await page.getByRole('button', { name: 'Copy the reply' }).waitFor();
  const closed = messages(page).locator('[aria-expanded="false"]');
  while (await closed.count() > 0) await closed.first().click();
  await page.locator('.diff-line').getByText('<script>').waitFor();

  assert.equal(await messages(page).locator('img, script, style, iframe, form, input, b, strong, [onerror]').count(), 0);
  assert.deepEqual(await messages(page).locator('a').evaluateAll((links) => links.map(({ href, rel, target }) => [href, rel, target])),
    ['pixel.png', 'ok'].map((name) => [`https://example.invalid/${name}`, 'noopener noreferrer', '_blank']));
  const text = await messages(page).innerText();
  for (const shown of [`${markup} **not bold**`, `${markup}.txt`, `${markup}.html`, '#<U+202E> txt']) assert.ok(text.includes(shown), shown);
  assert.equal(await page.evaluate(() => window.hit), undefined);
  assert.ok(await messages(page).evaluate((view) => view.scrollWidth <= view.clientWidth));
});

test('text is shown once through killed daemons and a restarted agent, and is there offline', async () => {
  const { agent, conversation, say, page } = await begin('grace', 'Release notes');
  await stage.reply('One. ', { gate: 'channeld' }, 'Two. ', { gate: 'mgmtd' }, 'Three. ', { gate: 'never' });
  await stage.reply('One. Two. ', 'Three. Four.');
  await say('Count to four.');
  await messages(page).getByText('One.').waitFor();
  for (const [role, text] of [['channeld', 'One. Two.'], ['mgmtd', 'One. Two. Three.']]) {
    await stage.kill(role);
    await stage.release(role);
    await messages(page).getByText(text, { exact: true }).waitFor();
  }
  await stage.cli('agent', 'restart', agent.name, '--now');
  await page.getByRole('button', { name: 'Copy the reply' }).waitFor();
  assert.deepEqual(await replies(page), ['One. Two. Three. Four.']);
  await page.getByText('Retried the model').waitFor();

  await stage.reply({ Status: [400, 'the prompt is malformed'] });
  await stage.turn(conversation, 'Now in French.');
  await stage.reply('Eins. ', { gate: 'stopped' });
  await say('Then in German.');
  await messages(page).getByText('Eins.').waitFor();
  await stage.api('POST', `/api/v1/conversations/${conversation.id}/cancel`);
  await messages(page).getByText('Stopped').waitFor();
  await idle(page);
  const before = await messages(page).innerText();
  assert.match(before, /the prompt is malformed/);
  await page.reload();
  await messages(page).getByText('Stopped').waitFor();
  assert.equal(await messages(page).innerText(), before);

  const isKept = async () => (await kept(page, 'state'))?.sessions[conversation.id]
    && (await kept(page, `transcript:${conversation.id}`))?.log.turns[2]?.running === false;
  for (const deadline = Date.now() + 30_000; !await isKept(); await page.evaluate(() => new Promise(requestAnimationFrame))) {
    assert.ok(Date.now() < deadline, 'nothing was cached');
  }
  await page.evaluate(() => navigator.serviceWorker.ready);
  await stage.stop();
  await page.reload();
  await page.getByText('Offline.').waitFor();
  assert.equal(await messages(page).innerText(), before);

  await stage.start();
  await stage.reply('Uno.');
  await stage.turn(conversation, 'And in Spanish.');
  await page.evaluate(() => dispatchEvent(new Event('online')));
  await messages(page).getByText('Uno.').waitFor();
  assert.deepEqual(await replies(page), ['One. Two. Three. Four.', 'Eins.', 'Uno.']);

  await stage.api('DELETE', `/api/v1/conversations/${conversation.id}`);
  await messages(page).waitFor({ state: 'detached' });
  assert.equal(await kept(page, `transcript:${conversation.id}`), undefined);
});

/** What the browser's cache holds under a key. */
function kept(page, key) {
  return page.evaluate((name) => new Promise((done) => {
    indexedDB.open('keyval-store').onsuccess = ({ target: { result: database } }) => {
      database.transaction('keyval').objectStore('keyval').get(name).onsuccess = ({ target }) => done(target.result);
      database.close();
    };
  }), key);
}

test('a sub-agent is opened, stopped and resumed, and each report is shown once', async () => {
  const { say, page } = await begin('linus', 'Audit the dependencies', { askTools: ['ls'] });
  await stage.reply('I will hand the audit over.', call('agent', { description: 'Check the licences', prompt: 'List every licence in the lock file.' }));
  await stage.reply(call('ls', { path: '.' }));
  await stage.reply('So far I have found MIT', { gate: 'child' });
  await stage.reply('The audit was stopped.', { gate: 'parent' });
  await say('Are all our licences permissive?');
  await page.getByRole('group', { name: 'The sub-agent “Check the licences” wants to use ls' }).getByRole('button', { name: 'Allow' }).click();
  await messages(page).getByRole('button', { name: /Check the licences.*Running/ }).click();
  const dialog = page.getByRole('dialog', { name: 'Check the licences' });
  await dialog.getByText('List every licence').waitFor();
  await dialog.getByText('So far I have found MIT').waitFor();
  await inspect(page, 'subagent-dialog');
  await dialog.getByRole('button', { name: 'Stop' }).click();
  await dialog.getByRole('button', { name: 'Resume' }).waitFor();
  await page.keyboard.press('Escape');
  await messages(page).getByText('The audit was stopped.').waitFor();

  // It ends while its parent has a turn, and then again in the notification's.
  await stage.reply('All 212 packages are **MIT** or ISC.');
  await stage.reply('Yes, all of them are permissive.');
  await page.getByRole('button', { name: 'Sub-agents', exact: true }).click();
  await page.getByRole('button', { name: 'Resume Check the licences' }).click();
  await page.getByRole('dialog').getByRole('button', { name: 'Resume' }).click();
  await page.getByRole('complementary', { name: 'Sub-agents' }).getByText('Done').waitFor();
  await stage.release('parent');
  await messages(page).getByText('Yes, all of them are permissive.').waitFor();
  assert.deepEqual(await messages(page).locator('.subagent .badge').allInnerTexts(), ['Stopped', 'Done']);
  await fold(page, /^Report/).last().click();
  assert.equal(await messages(page).getByText('All 212 packages').count(), 1);
  await inspect(page, 'subagents-panel');

  await stage.reply(call('agent', { description: 'Find the lock file', prompt: 'Where is it?', subagent_type: 'Explore' }));
  await stage.reply('At the top.');
  await stage.reply('It is at the top.');
  await say('Where is the lock file?');
  await page.getByRole('complementary', { name: 'Sub-agents' }).getByRole('button', { name: /Find the lock file.*Done/ }).click();
  await page.getByRole('dialog').getByText('takes no messages').waitFor();
  assert.equal(await page.getByRole('button', { name: /^Resume( Find|$)/ }).count(), 0);
});

test('older messages load on scrolling up, and the view follows only a reader at the end', async () => {
  const { conversation, say, page } = await begin('barbara', 'A long talk');
  await stage.fill_with_turns(conversation, 75);
  await messages(page).getByText('Question 75').waitFor();
  const fresh = await open(`chat/${conversation.id}`);
  await page.close();
  await messages(fresh).getByText('Answer 75').waitFor();
  assert.equal(await fresh.getByText('Question 55', { exact: true }).count(), 0);

  // Each step moves what is read by just that step, whatever is loaded or measured above it.
  const { seen, jumps } = await messages(fresh).evaluate(async (view) => {
    const found = { seen: new Set(), jumps: [] };
    for (let steps = 0; steps < 3000 && !found.seen.has('Question 1'); steps++) {
      const { top } = view.getBoundingClientRect();
      const read = [...view.querySelectorAll('.said-text')].find((each) => each.getBoundingClientRect().top > top);
      const step = Math.min(400, view.scrollTop);
      const expected = read.getBoundingClientRect().top + step;
      view.scrollTop -= step;
      await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
      if (Math.abs(read.getBoundingClientRect().top - expected) > 2) found.jumps.push(read.textContent);
      for (const each of view.querySelectorAll('.said-text')) found.seen.add(each.textContent);
    }
    return { seen: found.seen.size, jumps: found.jumps };
  });
  assert.deepEqual({ seen, jumps }, { seen: 75, jumps: [] });

  const position = await messages(fresh).evaluate((view) => view.scrollTop);
  await stage.reply('Beginning. ', { gate: 'long' }, `${'\n\nA paragraph.'.repeat(60)}\n\nThe last line.`);
  await say('Question 76');
  await fresh.locator('.transcript-pulse').waitFor();
  assert.equal(await messages(fresh).evaluate((view) => view.scrollTop), position);
  await fresh.getByRole('button', { name: 'Latest' }).click();
  await stage.release('long');
  await idle(fresh);
  await messages(fresh).getByText('The last line.').waitFor();
  await fresh.waitForFunction((view) => view.scrollHeight - view.scrollTop - view.clientHeight < 2, await messages(fresh).elementHandle());
});
