// The pages of `the_views_agree_and_stay_usable`.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { frameAt, inFlame, onPage, pathOf, texts } from "./browser.js";

const CHANGE = "a change of +300 B (700 B grew, 400 B shrank)";
const options = (page, key) => texts(page, `[aria-label="Filter by ${key}"] option`);

async function searchGraph(page, query) {
  await page.evaluate((answer) => Object.assign(window, { prompt: () => answer }) && null, query);
  await page.keyboard.press("/");
  return page.textContent("#search");
}

onPage("cpu.svg", "a graph is searched by the labels that it shows", async (page) => {
  assert.equal(await searchGraph(page, "Vec::push"), "Vec::push: 40.0%");
  assert.equal(await searchGraph(page, "vec::push | REGEX"), "vec::push | REGEX: 70.0%");
  assert.equal(await searchGraph(page, "lang_start"), "lang_start: in no frame that is drawn");
});

onPage("async.svg", "a graph opens on own code, with values and a way back", async (page) => {
  const box = page.locator("#frames > svg", { hasText: "app::handle" });
  assert.ok((await box.boundingBox()).y < 100);
  assert.equal(await box.locator("text").textContent(), "app::handle · 3.00 s, 75.00%");
  await box.locator("rect").click();
  await page.getByText("Reset zoom").click();
  assert.equal(await box.getAttribute("width"), "75%");
});

for (const name of ["cpu", "async"]) {
  onPage(`${name}.html`, `the page folds ${name} as the graph does`, async (page) => {
    const boxes = /<svg x="([\d.]+)%" y="(\d+)" width="([\d.]+)%"[^>]*><title>(.*?) \(/g;
    const [, ...frames] = readFileSync(pathOf(`${name}.svg`), "utf8").matchAll(boxes);
    assert.ok(frames.length > 3);
    for (const [, x, y, width, title] of frames) {
      const shown = await frameAt(page, (Number(x) + width / 2) / 100, (y - 52) / 18);
      const name = title.replaceAll("&lt;", "<").replaceAll("&gt;", ">");
      assert.ok(shown.endsWith(`${Number(width).toFixed(1)}% ${name}`), `${shown} is not ${name}`);
    }
  });
}

onPage("delta.html", "a delta is a change on the page", async (page) => {
  assert.deepEqual(await texts(page, ".card strong"), ["+300 B"]);
  assert.ok((await texts(page, ".card > small"))[0].includes(CHANGE));
  assert.ok(readFileSync(pathOf("delta.txt"), "utf8").includes(CHANGE));
  assert.deepEqual(await texts(page, ".legend > span"), ["grew", "shrank"]);
  assert.equal(await frameAt(page, 0.6, 1), "-300 B · -27.3% app::shrink");
});

onPage("delta.svg", "a delta is a change in a graph", async (page) => {
  assert.equal(await page.textContent("#legend"), `inuse_space: ${CHANGE} · red grew, blue shrank`);
  const fill = (name) =>
    page.locator("#frames > svg", { hasText: name }).locator("rect").getAttribute("fill");
  assert.deepEqual([await fill("app::grow"), await fill("app::shrink")], ["#f56e5f", "#64a5f0"]);
});

onPage("routes.html", "a label's parts make up the whole, and follow the other filters", async (page) => {
  assert.deepEqual(await options(page, "route"), ["Any route", "/a (50.0%)", "/b (30.0%)", "(none) (20.0%)"]);
  await page.getByLabel("Filter by thread").selectOption("pool");
  assert.deepEqual(await options(page, "route"), ["Any route", "/b (60.0%)", "(none) (40.0%)"]);
  await page.getByLabel("Filter by route").selectOption("(none)");
  assert.equal(await frameAt(page, 0.5, 1), "20 · 100.0% idle");
});

onPage("periods.html", "each card has its own period", async (page) => {
  const [cpu, mem] = await texts(page, ".card > small");
  assert.match(cpu, /over 1\.00 s/);
  assert.match(mem, /over 45\.0 s/);
  assert.doesNotMatch(await page.textContent("#recorded"), /recorded for/);
});

onPage("normalized.svg", "a scaled base says so", async (page) => {
  assert.match(await page.textContent("#title"), /base scaled by 0\.500/);
});

onPage("cpu.html", "Self + std is never under Self", async (page) => {
  const row = page.locator(".functions tr", { hasText: "Vec::push" });
  assert.deepEqual((await texts(row, "td")).slice(0, 2), ["1.60 s40.0%", "1.60 s40.0%"]);
});

for (const width of [800, 400]) {
  const isInView = (element) => {
    element.scrollIntoView({ block: "center", inline: "nearest" });
    const { left, right, top, height } = element.getBoundingClientRect();
    const scrolled = element.closest(".panel").scrollLeft + scrollX;
    const isAt = (x) => element.contains(document.elementFromPoint(x, top + height / 2));
    return (
      scrolled === 0 && element.scrollWidth <= element.clientWidth + 1 && isAt(left + 1) && isAt(right - 1)
    );
  };
  const steps = async (page) => {
    for (const selector of [".functions tbody .name >> nth=0", ".place > :last-child >> nth=0"]) {
      assert.ok(await page.locator(selector).evaluate(isInView), selector);
    }
    await page.click("#card-time");
    assert.ok(await page.locator(".marks td:last-child").evaluate(isInView));
  };
  onPage("periods.html", `names and lines show at ${width} px`, steps, { viewport: { width, height: 800 } });
}

onPage("cpu.html", "keys work after a menu", async (page) => {
  await page.getByLabel("Filter by thread").focus();
  await page.getByLabel("Filter by thread").selectOption("pool");
  await page.keyboard.press("i");
  assert.equal(await frameAt(page, 0.5, 1), "1.20 s · 100.0% regex::Regex::find");
});

onPage("cpu.html", "Back undoes one visible step, and never the theme", async (page) => {
  await page.click("canvas", await inFlame(page, 0.1, 2));
  await page.keyboard.type("/parse");
  await page.click("#theme");
  await page.goBack();
  await page.waitForFunction(() => document.getElementById("search").value === "");
  assert.ok(await page.isVisible("#reset"));
  assert.equal(await page.getAttribute("html", "data-theme"), "dark");
  for (const key of ["Escape", "Escape", "Escape"]) await page.keyboard.press(key);
  await page.goBack();
  await page.waitForSelector("#reset");
});

onPage("async.html", "a stand-in is explained", async (page) => {
  await page.click(".functions >> text=[profiler]");
  assert.match(await page.textContent("aside"), /profiler's own work/);
});

onPage("index.htm", "the server's index says that it records", async (page) => {
  await page.evaluate(() => addEventListener("click", (event) => event.preventDefault()));
  await page.getByRole("link", { name: "30" }).click();
  assert.equal(await page.textContent("#status"), "Recording for 30 s…");
});
