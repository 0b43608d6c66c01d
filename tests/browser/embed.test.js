// @ts-check
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, test } from "node:test";
import { open, serve } from "./support.js";

/** Another origin, which frames the address in its query. */
const host = createServer((request, reply) => {
  const source = new URL(request.url, "http://localhost").searchParams.get("src");
  reply.setHeader("content-type", "text/html");
  reply.end(`<!doctype html><link rel="icon" href="data:,"><iframe src="${source}" width="900" height="500"></iframe>`);
}).listen(0, "127.0.0.1");
await once(host, "listening");
after(() => host.close());
const hostOrigin = `http://127.0.0.1:${host.address().port}`;
const allowing = await serve({ flags: ["--frame-ancestors", hostOrigin] });

async function frame(t, address) {
  const { page, errors } = await open(t, hostOrigin);
  await page.goto(`/?src=${encodeURIComponent(address)}`);
  return { inside: page.frameLocator("iframe"), errors };
}

async function assertRefused(t, address) {
  const { inside, errors } = await frame(t, address);
  assert.equal(await inside.locator("#sections").count(), 0);
  assert.match(errors.join("\n"), /frame-ancestors/);
}

test("an allowed origin can frame a panel", async (t) => {
  const { inside, errors } = await frame(t, `${allowing.origin}/embed/nodes`);
  await inside.locator("tbody tr").first().waitFor();
  assert.deepEqual(errors, []);
});

test("not even that origin can frame an ordinary page", (t) => assertRefused(t, `${allowing.origin}/nodes`));

test("by default no other origin can frame a panel", async (t) => {
  await assertRefused(t, `${(await serve()).origin}/embed/nodes`);
});

test("a panel keeps its data, marked stale, when the server stops", async (t) => {
  const server = await serve({ flags: ["--frame-ancestors", hostOrigin] });
  const { inside } = await frame(t, `${server.origin}/embed/nodes?refresh=1`);
  const rows = await inside.locator("tbody tr").count();
  assert.ok(rows > 0);
  assert.ok(await inside.locator("#away").isHidden());
  await server.stop();
  await inside.locator("#away").waitFor();
  assert.match(await inside.locator("#away").innerText(), /Stale.*what it said at/is);
  assert.equal(await inside.locator("tbody tr").count(), rows);
});
