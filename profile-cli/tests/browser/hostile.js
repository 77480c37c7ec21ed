// The pages of `hostile_names_stay_text`.

import assert from "node:assert/strict";
import { frameAt, onPage, texts } from "./browser.js";

onPage("hostile.html", "names stay text in the report", async (page) => {
  assert.equal(await frameAt(page, 0.5, 1), "4.00 ms · 100.0% </script><b>");
  assert.match(await frameAt(page, 0.5, 2), /\\u\{1b\}\[2J\\r\\n$/);
  for (const selector of ["h1", ".card h2", ".functions", "footer", "[aria-label='Filter by thread']"]) {
    assert.match((await texts(page, selector))[0], /<\/script><b>/, selector);
  }
  assert.match(await page.title(), /&amp;<!-- data --> · profile$/);
  await page.click("#card-time");
  assert.match((await texts(page, ".marks tbody"))[0], /<img src=x/);
  assert.equal(await page.locator("img, h1 *").count(), 0);
  assert.equal(await page.locator("script").count(), 2);
});

onPage("hostile.svg", "names stay text in a flame graph file", async (page) => {
  assert.ok(
    (await page.locator("#frames text").allTextContents()).includes("</script><b> · 4.00 ms, 100.00%"),
  );
  assert.equal(await page.locator("img, b").count(), 0);
  assert.equal(await page.textContent("#search"), "Search");
});
