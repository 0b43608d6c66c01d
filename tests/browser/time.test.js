// @ts-check
import assert from "node:assert/strict";
import { test } from "node:test";
import { field, follow, open, serve, submit } from "./support.js";

const { origin } = await serve();
const moment = (page) => new URL(page.url()).searchParams.get("at");
const banner = (page) => page.locator(".banner", { hasText: "as it was at" });

test("a typed moment is marked, and links and forms keep it", async (t) => {
  const { page } = await open(t, origin);
  await page.goto("/");
  await page.locator(".menu summary").click();
  await page.getByLabel("Go to a moment").fill("-6h");
  await follow(page, page.getByRole("button", { name: "Go", exact: true }));
  for (const step of [
    () => follow(page, page.locator("nav").getByRole("link", { name: "Nodes" })),
    () => submit(page),
    () => follow(page, page.locator("thead a").first()),
    () => follow(page, page.locator("tbody a").first()),
  ]) {
    await step();
    assert.match(await banner(page).innerText(), /6h ago/, page.url());
  }
  await follow(page, page.getByRole("link", { name: "Back to now" }));
  assert.equal(moment(page), null);
  assert.equal(await banner(page).count(), 0);
});

test("a click on a chart goes to that moment", async (t) => {
  const { page } = await open(t, origin);
  await page.goto("/history");
  const spots = page.locator("svg.chart").first().locator("a");
  const spot = spots.nth(Math.floor((await spots.count()) / 2));
  const wanted = Date.parse(new URL(await spot.getAttribute("href"), origin).searchParams.get("at"));
  await follow(page, spot);
  assert.equal(Date.parse(moment(page)), wanted);
  assert.ok(await banner(page).isVisible());
});

test("a live update keeps the scroll position, the focus and typed text", async (t) => {
  const { page, errors } = await open(t, origin);
  await page.goto("/nodes");
  await field(page, "search").fill("half typ");
  const before = await page.evaluate(() => {
    scrollTo(0, 400);
    return document.getElementById("sections").textContent;
  });
  const sections = page.locator("#sections");
  for (const began = Date.now(); (await sections.textContent()) === before; await page.waitForTimeout(200)) {
    assert.ok(Date.now() - began < 30_000, "the page did not change");
  }
  assert.equal(await page.evaluate(() => scrollY), 400);
  await page.keyboard.type("ed");
  assert.equal(await field(page, "search").inputValue(), "half typed");
  assert.deepEqual(errors, []);
});
