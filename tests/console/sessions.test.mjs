// Signing in and out, and what the page may load.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inspect, setUp } from './support.mjs';

const { stage, visitor, open } = setUp();

test('a link signs in once, and leaves no trace in the address', async () => {
  const link = await stage.cli('console');
  const page = await visitor();
  await page.goto(link);
  await page.locator('.shell').waitFor();
  assert.doesNotMatch(page.url(), /code/);
  await page.reload();
  await page.locator('.shell').waitFor();

  const other = await visitor();
  await other.goto(link);
  await other.getByText('This link has been used').waitFor();
  await inspect(other, 'signed-out');
  await other.goto(await stage.cli('console'));
  await other.locator('.shell').waitFor();
});

test('a session that is ended leaves nothing in the browser', async () => {
  const page = await open();
  await page.getByRole('heading', { level: 1 }).waitFor();
  await stage.cli('console', '--sign-out');
  await page.getByRole('heading', { name: 'Sign in to Muster' }).waitFor();
  assert.equal(await page.evaluate(() => localStorage.length), 0);
});
