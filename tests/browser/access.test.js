// @ts-check
import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import axe from "axe-core";
import { field, follow, open, serve, submit } from "./support.js";

const folder = mkdtempSync(join(tmpdir(), "stowage-access-"));
after(() => rmSync(folder, { recursive: true }));
const [tokens, key, token] = [join(folder, "tokens"), join(folder, "key"), "0123456789abcdef".repeat(2)];
[tokens, key].forEach((file) => writeFileSync(file, token));
const { origin } = await serve({ flags: ["--token-file", tokens, "--embed-key-file", key] });

async function signIn(t, path) {
  const { page, errors } = await open(t, origin);
  await page.goto(path);
  await field(page, "token").fill(token);
  await submit(page);
  return { page, errors };
}

test("signing in leads to the page that was asked for, and signing out closes it", async (t) => {
  const { page, errors } = await signIn(t, "/nodes?search=gpu");
  assert.equal(page.url(), `${origin}/nodes?search=gpu`);
  await page.locator(".menu summary").click();
  await follow(page, page.getByRole("button", { name: "Sign out" }));
  await page.goto("/nodes");
  assert.match(page.url(), /\/sign-in\?/);
  await page.evaluate(axe.source);
  assert.deepEqual([(await page.evaluate(() => globalThis.axe.run())).violations, errors], [[], []]);
});

test("a snippet needs no cookie, and its panel says when the link is revoked", async (t) => {
  const snippet = await (await signIn(t, "/nodes?refresh=1")).page.locator("textarea[data-panel]").inputValue();
  const { page } = await open(t, origin);
  await page.goto(snippet.match(/src="(.*?)"/)[1]);
  await follow(page, page.getByRole("link", { name: "CPU requests" }));
  const rows = await page.locator("tbody tr").count();
  assert.ok(rows > 50);
  writeFileSync(key, token.toUpperCase());
  await page.locator("#away").waitFor();
  assert.match(await page.locator("#away").innerText(), /no longer valid/);
});
