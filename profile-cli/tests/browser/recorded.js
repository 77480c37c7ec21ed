// The page of `the_report_of_heap_opens_on_live_bytes_and_knows_the_resident_size`.

import assert from "node:assert/strict";
import { onPage, texts } from "./browser.js";

onPage("run.html", "`heap` opens on live bytes", async (page) => {
  assert.match((await texts(page, ".card > small"))[0], /^Live bytes/);
});

onPage("run.html", "the resident size is known from the start", async (page) => {
  await page.click("#card-memory");
  const points = (await page.getAttribute(".memory .edge.dependency", "d")).split(" ");
  assert.ok(points.length > 2 && !points.some((point) => point.endsWith(",100")), points.join(" "));
});
