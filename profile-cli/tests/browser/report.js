// The pages of `the_page_works`.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { frameAt, inFlame, onPage, pathOf, texts } from "./browser.js";

const functionNames = (page) => texts(page, ".functions td:last-child");

/** Whether the flame graph is painted, there, in the style sheet's colour of that name. */
async function isPainted(page, share, depth, name) {
  const { position } = await inFlame(page, share, depth);
  const compare = (canvas, { x, y, name }) => {
    const pixel = canvas
      .getContext("2d")
      .getImageData(x, y - 8, 1, 1)
      .data.slice(0, 3);
    const hex = Array.from(pixel, (byte) => byte.toString(16).padStart(2, "0")).join("");
    return `#${hex}` === getComputedStyle(canvas).getPropertyValue(`--${name}`);
  };
  return page.locator("canvas").evaluate(compare, { ...position, name });
}

onPage("all.html", "it opens on the answer", async (page) => {
  const [cpu] = await texts(page, ".card");
  assert.equal(
    cpu,
    "CPU 4.00 s CPU time · 1,000 samples app::parse 60.0% Regex::find regex 30.0% app::score 10.0%",
  );
  assert.equal(await frameAt(page, 0.1, 3), "1.60 s · 40.0% alloc::vec::Vec<T,A>::extend");
  assert.equal(await frameAt(page, 0.1, 4), "1.60 s · 40.0% alloc::vec::Vec<T,A>::push");
  assert.ok(await isPainted(page, 0.1, 1, "own"));
});

onPage("all.html", "a click zooms, and the URL and Back keep the view", async (page) => {
  await page.click("canvas", await inFlame(page, 0.1, 2));
  const zoomed = "2.40 s · 60.0% app::parse";
  assert.equal(await frameAt(page, 0.95, 2), zoomed);
  await page.reload();
  assert.equal(await frameAt(page, 0.95, 2), zoomed);
  await page.goBack();
  await page.waitForSelector("#reset", { state: "hidden" });
  assert.equal(await frameAt(page, 0.95, 2), "1.20 s · 30.0% app::score");
});

onPage("all.html", "a search counts each sample once", async (page) => {
  await page.keyboard.type("/SCORE|regex");
  assert.deepEqual(await texts(page, "#found"), ["1.60 s · 40.0% matched"]);
  assert.deepEqual(await functionNames(page), ["Regex::find regex", "app::score"]);
  assert.ok(await isPainted(page, 0.9, 2, "match"));
  await page.keyboard.press("Escape");
  assert.equal((await functionNames(page)).length, 7);
  await page.keyboard.type("/iter::fold");
  assert.deepEqual(await texts(page, "#found"), ["1.60 s · 40.0% matched, some in folded frames"]);
});

onPage("all.html", "menus filter by label and pick the sample type", async (page) => {
  await page.getByLabel("Filter by thread").selectOption("pool");
  await page.getByLabel("Sample type").selectOption("samples");
  assert.equal(await frameAt(page, 0.1, 1), "300 · 100.0% app::worker");
  assert.equal((await functionNames(page)).length, 3);
});

onPage("all.html", "it inverts, and folds more or fewer frames", async (page) => {
  await page.keyboard.press("i");
  assert.equal(await frameAt(page, 0.1, 1), "1.60 s · 40.0% alloc::vec::Vec<T,A>::push");
  await page.keyboard.press("f");
  assert.equal(await frameAt(page, 0.1, 1), "2.40 s · 60.0% app::parse");
  await page.keyboard.press("f");
  assert.equal(await frameAt(page, 0.9, 1), "1.60 s · 40.0% app::score");
  await page.keyboard.type("fi");
  assert.equal(await frameAt(page, 0.1, 4), "1.60 s · 40.0% core::iter::fold");
  await page.keyboard.press("f");
  assert.equal(await frameAt(page, 0.1, 1), "2.80 s · 70.0% std::rt::lang_start");
});

onPage("all.html", "the table sorts, and shows callers, callees and lines", async (page) => {
  await page.click("#sort-total");
  assert.equal((await functionNames(page))[0], "app::main");
  await page.keyboard.press("Enter");
  assert.equal((await functionNames(page)).at(-1), "app::main");
  await page.click(".functions >> text=app::score");
  const listed = (title) => texts(page, `[aria-label="${title}"] tr`);
  assert.deepEqual(await listed("Callers"), [
    "1.20 s75.0% app::worker",
    "400 ms25.0% app::main",
    "400 ms25.0% app::score",
  ]);
  assert.deepEqual(await listed("Callees"), ["1.20 s75.0% Regex::find regex", "400 ms25.0% app::score"]);
  const [hottest] = await page.locator('[aria-label="Hottest lines"] td').allTextContents();
  assert.deepEqual([hottest, await page.textContent(".place")], ["1.20 s75.0%", "src/main.rs:20"]);
});

onPage("all.html", "the keyboard walks and zooms the flame graph", async (page) => {
  for (const key of ["g", "ArrowDown", "ArrowRight", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  assert.deepEqual(await texts(page, ".caption > *"), ["1.20 s · 30.0%", "app::score"]);
  assert.equal(await frameAt(page, 0.1, 1), "1.20 s · 30.0% app::worker");
});

onPage("all.html", "its sums equal those of `top`", async (page) => {
  const { rows } = JSON.parse(readFileSync(pathOf("mem.json")));
  await page.goto(`${page.url()}#view=mem&frames=all`);
  await page.waitForSelector(".card:nth-child(2)[aria-current=true]");
  const shown = await page
    .locator(".functions tbody tr")
    .evaluateAll((lines) =>
      lines.map((line) => [line.querySelector(".name").title, line.cells[0].title, line.cells[2].title]),
    );
  const exact = (value) => (value ? `${value.toLocaleString("en-US")} bytes` : "");
  assert.deepEqual(shown.sort(), rows.map(({ name, flat, cum }) => [name, exact(flat), exact(cum)]).sort());
});

onPage("leak.html", "what is live rests on the live samples alone", async (page) => {
  assert.match((await texts(page, ".card > small"))[0], / · 4 live samples · rough$/);
});

onPage("all.html", "every other card opens its view", async (page) => {
  const bases = await texts(page, ".card > small");
  assert.match(bases[1], /: a change of /);
  assert.match(bases[2], /by the lock's holder/);
  await page.keyboard.press("3");
  assert.deepEqual(await texts(page, ".empty:visible"), ["No samples here."]);
  await page.keyboard.press("4");
  assert.deepEqual(await texts(page, ".threads :is(summary > *, li)"), [
    "teller",
    "state: sleeping",
    "app::wait",
    "app::main",
  ]);
  await page.click("#card-time");
  await page.click("#sort-calls");
  assert.match((await texts(page, ".marks tbody tr"))[0], /^5,000 ~1.60 s .* app::score$/);
  await page.click("#card-memory");
  await page.hover(".memory .chart", { position: { x: 600, y: 50 } });
  assert.deepEqual(await texts(page, "#tooltip"), ["2.00 s resident 10.0 MiB live heap 2.00 MiB"]);
});

onPage(
  "all.html",
  "it follows the system's theme until told otherwise",
  async (page) => {
    const scheme = () => page.locator("html").evaluate((html) => getComputedStyle(html).colorScheme);
    assert.equal(await scheme(), "dark");
    await page.click("#theme");
    assert.equal(await scheme(), "light");
    assert.ok(await isPainted(page, 0.1, 1, "own"));
  },
  { colorScheme: "dark" },
);

onPage("all.html", "a fragment from another report does no harm", async (page) => {
  await page.goto(`${page.url()}#view=x&type=x&zoom=99.x&sort=x&frames=x&fn=x&label.x=x&q=(`);
  await page.reload();
  assert.equal(await frameAt(page, 0.1, 1), "2.80 s · 70.0% app::main");
});

onPage("allocs.html", "allocations come with what is still live", async (page) => {
  assert.match((await texts(page, ".card > small"))[0], /^Allocated bytes · 10 B still live/);
});

onPage("nothing.html", "an empty recording says so", async (page) => {
  assert.deepEqual(await texts(page, "main"), ["Nothing was recorded."]);
});

onPage("summed.html", "the command sums inputs of one kind", async (page) => {
  assert.deepEqual(await texts(page, ".card h2"), ["CPU", "Memory"]);
  assert.equal((await texts(page, ".card strong"))[0], "8.00 s");
});

onPage("deep.html", "a deep recursion scrolls to its leaf", async (page) => {
  await page.getByRole("button", { name: "Invert" }).click();
  assert.equal(await frameAt(page, 0.5, 1), "1 · 100.0% g");
  await page.keyboard.press("i");
  await page.locator(".flame").evaluate((flame) => flame.scrollTo(0, flame.scrollHeight));
  const { height } = await page.locator("canvas").boundingBox();
  assert.equal(await frameAt(page, 0.5, height / 20 - 1), "1 · 100.0% g");
});

onPage("cpu.svg", "a flame graph file zooms and searches", async (page) => {
  const box = (name) => page.locator("#frames > svg", { hasText: name });
  await page.click("#search");
  assert.equal(await page.textContent("#search"), "score: 40.0%");
  await box("app::worker").locator("rect").click();
  assert.equal(Math.round(Number.parseFloat(await box("Regex::find").getAttribute("width"))), 100);
  assert.ok(await box("Vec::push").isHidden());
});
