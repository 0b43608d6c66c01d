// @ts-check
import assert from "node:assert/strict";
import axe from "axe-core";
import { open } from "./support.js";

/** Fails on what axe-core finds serious in either theme, on a console error, and on a page wider than a phone. */
export async function audit(t, origin, path) {
  const { page, errors } = await open(t, origin);
  const problems = [];
  for (const theme of ["light", "dark"]) {
    const address = new URL(path, origin);
    address.searchParams.set("theme", theme);
    await page.setViewportSize({ width: 1280, height: 800 });
    assert.equal((await page.goto(address.href)).status(), 200);
    assert.equal(await page.locator("html").getAttribute("data-theme"), theme);
    await page.evaluate(axe.source);
    // A theme changes only colours, so the other rules need one pass.
    const only = theme === "dark" ? { runOnly: ["color-contrast", "link-in-text-block"] } : {};
    const options = { resultTypes: ["violations"], iframes: false, preload: false, ...only };
    const { violations } = await page.evaluate((options) => globalThis.axe.run(options), options);
    for (const { id, impact, nodes } of violations) {
      if (!["serious", "critical"].includes(impact)) continue;
      problems.push(`${theme}: ${id} on ${nodes.length}, such as ${nodes[0].html}: ${nodes[0].failureSummary}`);
    }
    await page.setViewportSize({ width: 375, height: 700 });
    const width = await page.evaluate(() => document.documentElement.scrollWidth);
    if (width > 375) problems.push(`${theme}: ${width} px wide on a screen of 375`);
  }
  assert.deepEqual([...problems, ...errors], []);
}
