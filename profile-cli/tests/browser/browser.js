// Opens the pages in the directory PAGES with the Chromium at CHROMIUM.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const ROW = 20;

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
  ],
});
after(() => browser.close());

export const pathOf = (file) => join(process.env.PAGES, file);

/** A test on one page, which also fails on any console message, error, dialog or request. */
export function onPage(file, title, steps, options = {}) {
  test(title, async () => {
    const page = await browser.newPage({ viewport: { width: 1200, height: 900 }, ...options });
    page.setDefaultTimeout(180_000);
    const url = pathToFileURL(pathOf(file)).href;
    const surprises = [];
    page.on("console", (message) => surprises.push(message.text()));
    page.on("pageerror", (error) => surprises.push(error.stack));
    page.on("request", (request) => request.url().startsWith(url) || surprises.push(request.url()));
    page.on("dialog", (dialog) => {
      if (dialog.type() !== "prompt") surprises.push(dialog.message());
      return dialog.accept("score");
    });
    try {
      await page.goto(url);
      if (file.endsWith(".html")) await page.waitForSelector("html[data-theme]");
      await steps(page);
    } finally {
      await page.close();
      assert.deepEqual(surprises, []);
    }
  });
}

/** The text of each match, with runs of white space as one space. */
export async function texts(page, selector) {
  return (await page.locator(selector).allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim());
}

/** A position on the flame graph: a share of its width, in a row. */
export async function inFlame(page, share, depth) {
  const { width } = await page.locator("canvas").boundingBox();
  return { position: { x: share * width, y: (depth + 0.5) * ROW } };
}

/** The tooltip of the frame there. */
export async function frameAt(page, share, depth) {
  await page.hover("canvas", await inFlame(page, share, depth));
  return (await texts(page, "#tooltip:visible > :is(b, code)")).join(" ");
}
