// The page of `a_hundred_thousand_stacks_fit_in_5_mb`. It prints how long it took to open.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { frameAt, onPage, pathOf } from "./browser.js";

onPage("large.html", "a large report holds every sample", async (page) => {
  console.log(`open after ${Math.round(await page.evaluate(() => performance.now()))} ms`);
  await page.getByLabel("Sample type").selectOption("samples");
  const samples = Number(readFileSync(pathOf("samples"))).toLocaleString("en-US");
  assert.match(await frameAt(page, 0.5, 1), new RegExp(`^${samples} · 100.0% .*step_0$`));
});
