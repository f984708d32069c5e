// The side panel: files, changes, terminals and previews.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inspect, PHONE, setUp } from './support.mjs';

const { stage, open } = setUp();

const CART = `import { price } from './prices';

/** The total, in cents. */
export function total(items: Item[]): number {
  return items.reduce((sum, item) => sum + price(item), 0);
}
`;
const HOSTILE = '<img src=x onerror="window.owned=1">';
const SHOP = `<!doctype html><title>Shop</title>
<body style="font: 16px system-ui; margin: 40px"><h1>Corner Shop</h1><p>Fresh bread, every morning.</p>
<script>new WebSocket('ws://' + location.host, 'vite-hmr').onmessage = ({ data }) => document.body.append('Hot reload: ' + data)</script>`;

const call = (name, input) => ({ ToolCall: [name, input] });

/** A conversation whose first turn wrote a file, and so made the workspace. */
async function begin(name) {
  const agent = await stage.agent({ name });
  const { id } = await stage.api('POST', '/api/v1/conversations', { agentId: agent.id });
  await stage.reply(call('write', { path: 'src/cart.ts', content: CART }));
  await stage.turn({ id, agentId: agent.id }, 'Add up the cart');
  return { agent, id };
}

async function openPanel(page, tab) {
  await page.getByRole('button', { name: 'Side panel' }).click();
  const panel = page.getByRole('complementary', { name: 'Side panel' });
  await panel.getByRole('tab', { name: tab }).click();
  return { panel, press: (name) => panel.getByRole('button', { name }).click() };
}

test('files and changes are shown as text, whatever is in them', async () => {
  const { agent, id } = await begin('grocer');
  const page = await open(`chat/${id}`);
  const { panel, press } = await openPanel(page, 'Changes');
  await stage.put_files(agent, {
    [`${HOSTILE}&path=#%2e.html`]: `<script>window.owned = 1</script>\n${HOSTILE}`,
    'invoice\u202efdp.sh': 'echo', 'outside': { link: '/etc/passwd' }, 'orders.db': { base64: 'AAEC' },
    'logo.svg': '<svg xmlns="http://www.w3.org/2000/svg" onload="window.owned=1"/>',
    'photo.png': { base64: (await page.screenshot()).toString('base64') },
    'server.log': `${'GET /cart 200 '.repeat(20)}\n`.repeat(2000),
  });

  await panel.getByText('1 file changed').waitFor();
  await stage.reply(
    call('edit', { path: 'src/cart.ts', edits: [{ oldText: 'price(item), 0', newText: 'price(item) * item.count, 0' }] }),
    call('write', { path: 'notes.html', content: HOSTILE }));
  await stage.turn({ id, agentId: agent.id }, 'Count each item');
  await panel.getByText('2 files changed').waitFor();
  await panel.locator('.diff-line.removed', { hasText: 'price(item), 0' }).waitFor();
  await panel.locator('.diff-line.added', { hasText: HOSTILE }).waitFor();
  await panel.locator('.diff .is-keyword').first().waitFor();
  await inspect(page, 'changes');

  await panel.getByRole('button', { name: 'Show src/cart.ts' }).first().click();
  await panel.locator('.code .is-keyword', { hasText: 'export' }).waitFor();
  await inspect(page, 'file');
  await press('Workspace');
  await panel.getByText('invoice\\u202efdp.sh').waitFor();
  assert.ok(await panel.getByRole('button', { name: 'outside' }).isDisabled());
  await inspect(page, 'files');
  for (const [name, sight] of [
    [HOSTILE, panel.locator('.code', { hasText: '<script>window.owned = 1</script>' })],
    ['logo.svg', panel.locator('.code', { hasText: 'onload' })],
    ['orders.db', panel.getByText('This file cannot be shown')],
    ['server.log', panel.getByText('This is only the start')],
    ['photo.png', panel.getByRole('img', { name: 'photo.png' })],
  ]) {
    await press(name);
    await sight.waitFor();
    if (name === 'photo.png') await sight.evaluate((image) => image.decode());
    else assert.equal(await panel.locator('img, script').count(), 0);
    await press('Workspace');
  }
  assert.equal(await page.evaluate(() => window.owned), undefined);

  const { x, width } = await panel.boundingBox();
  await page.mouse.move(x, 400);
  await page.mouse.down();
  await page.mouse.move(x - 100, 400);
  await page.mouse.up();
  await panel.getByRole('separator').press('ArrowRight');
  assert.equal((await panel.boundingBox()).width, width + 100 - 32);
  await page.setViewportSize(PHONE);
  assert.deepEqual(await panel.boundingBox(), { x: 0, y: 0, ...PHONE });
});

test('a terminal replays after a reload, and its output cannot act', async () => {
  const { id } = await begin('baker');
  const page = await open(`chat/${id}`, { permissions: ['clipboard-read', 'clipboard-write'] });
  const streams = new Set();
  page.on('request', (request) => request.url().includes('/output') && streams.add(request));
  for (const end of ['requestfinished', 'requestfailed']) page.on(end, (request) => streams.delete(request));
  const { panel, press } = await openPanel(page, 'Terminals');
  const shows = (hasText) => panel.locator('.xterm-rows > div', { hasText }).first().waitFor();
  const run = async (command) => {
    await panel.locator('.xterm-helper-textarea:focus').waitFor({ state: 'attached' });
    await shows('$');
    await page.keyboard.insertText(command);
    await page.keyboard.press('Enter');
  };

  await page.evaluate(() => navigator.clipboard.writeText('mine'));
  await press('New terminal');
  await run(String.raw`printf '\e]52;c;dGhlaXJz\a\e]8;;https://example.invalid/\aThe docs\e]8;;\a\n\e[6n'; read -sdR; ls --color; echo é$((6 * 7))`);
  await shows('é42');
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), 'mine');
  const link = await panel.locator('.xterm-rows > div', { hasText: /^The\sdocs/ }).boundingBox();
  await page.mouse.move(link.x + 10, link.y + 5);
  await panel.locator('.xterm-cursor-pointer').waitFor();
  await page.mouse.click(link.x + 10, link.y + 5);
  await page.getByRole('dialog').getByText('https://example.invalid/').waitFor();
  await page.getByRole('button', { name: 'Cancel' }).click();
  assert.equal(page.context().pages().length, 1);

  await press('New terminal');
  await panel.getByRole('button', { name: 'Terminal 2', pressed: true }).waitFor();
  await run('echo waiting; until [ $(tput cols) -lt 50 ]; do sleep .05; done; exit 3');
  await shows(/^waiting/);
  assert.equal(streams.size, 1);
  await page.setViewportSize(PHONE);
  await panel.getByText('It exited with status 3.').waitFor();
  await page.setViewportSize({ width: 1360, height: 860 });
  await press('Close Terminal 2');
  await shows('é42');

  await page.reload();
  await shows('é42');
  const frame = panel.getByRole('group', { name: 'Enter to type' });
  await frame.press('Enter');
  // It would fail if the old query had been answered again.
  await run('echo again$((1 + 1))');
  await shows(/^again2/);
  await inspect(page, 'terminal');
  await page.keyboard.press('Control+]');
  assert.ok(await frame.evaluate((element) => element === document.activeElement));
});

test('a preview loads from the toolbox, and cannot reach the console or the API', async () => {
  const { agent, id } = await begin('florist');
  await stage.put_files(agent, { 'serve.py': await stage.dev_server_source(), 'index.html': SHOP });
  const page = await open(`chat/${id}`);
  const { panel, press } = await openPanel(page, 'Preview');
  await panel.getByLabel('Address').fill('example.org');
  await press('Go');
  await panel.getByText('Give a port of the sandbox').waitFor();
  await panel.getByLabel('Address').fill('5173');
  await press('Go');
  await panel.getByText('Nothing listens on port 5173').waitFor();
  await inspect(page, 'preview-silent');

  await stage.reply(call('bash', { command: 'python3 serve.py 5173', background: true }));
  await stage.turn({ id, agentId: agent.id }, 'Start the development server');
  const inside = panel.frameLocator('iframe');
  await inside.getByText('Hot reload: connected').waitFor();
  await inspect(page, 'preview');
  const [tab] = await Promise.all([page.context().waitForEvent('page'), panel.getByRole('link', { name: 'Open in a new tab' }).click()]);
  await tab.getByText('Corner Shop').waitFor();
  assert.deepEqual(await tab.evaluate(async () => [opener, document.referrer, localStorage.length, await indexedDB.databases()]), [null, '', 0, []]);
  await tab.close();

  // Even with the token, which it has no way to get.
  const token = JSON.parse(await page.evaluate(() => localStorage.getItem('muster.token')));
  const outcomes = await inside.locator('body').evaluate(async (_, [origin, bearer]) => {
    const headers = { Authorization: `Bearer ${bearer}` };
    const outcome = (work) => Promise.resolve().then(work).catch((error) => error.name);
    return {
      parent: await outcome(() => parent.localStorage.length),
      moved: await outcome(() => void (top.location = `${origin}/#/team`)),
      opened: window.open(origin),
      api: await outcome(async () => (await fetch(`${origin}/api/v1/status`, { headers })).status),
      own: await outcome(async () => (await fetch('/api/v1/status', { headers })).status),
    };
  }, [new URL(page.url()).origin, token]);
  assert.deepEqual(outcomes, { parent: 'SecurityError', moved: 'SecurityError', opened: null, api: 'TypeError', own: 404 });

  await stage.put_files(agent, { 'index.html': '<h1>Closed today</h1>' });
  await press('Reload');
  await inside.getByText('Closed today').waitFor();

  await stage.publish_as(`http://console.localhost:${new URL(page.url()).port}`);
  const far = await open(`chat/${id}`);
  await (await openPanel(far, 'Preview')).panel.getByText('Previews need localhost').waitFor();
});
