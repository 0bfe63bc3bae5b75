import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { serveConsole } from "sprag/console";
import { test as anyTest, expect, onTestFinished } from "vitest";

const executablePath = (process.env.PATH ?? "")
  .split(delimiter)
  .flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)))
  .find(existsSync);
if (!executablePath && process.env.CI)
  throw new Error("Chromium is not on PATH, and CI never skips its tests.");

export const test = anyTest.skipIf(!executablePath);

// One profile for every test: each new one starts a window, which costs more than most tests do.
let launched: ReturnType<typeof chromium.launchPersistentContext>;

/** For each test file's `afterAll`. Files that run in one worker share this module. */
export async function closeBrowser() {
  const open = launched;
  launched = undefined;
  await (await open)?.close();
}

export const PHONE = { width: 375, height: 740 };

/** The test fails on a script error in this tab, or on anything that its page's policy blocks. */
export async function newTab() {
  launched ??= chromium.launchPersistentContext("", {
    executablePath,
    args: ["--disable-gpu", "--disable-quic"],
    timezoneId: "UTC",
    hasTouch: true,
  });
  const context = await launched;
  const page = await context.newPage();
  page.setDefaultTimeout(55_000);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on(
    "console",
    (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  onTestFinished(async () => {
    await page.close();
    await Promise.all([context.clearCookies(), context.setOffline(false)]);
    expect(faults).toEqual([]);
  });
  return page;
}

/** Serves a firewall's console for one owner, and opens it. */
export async function openConsole(firewall, options = {}) {
  const { url, close } = await serveConsole(firewall, { owner: "ana", ...options });
  onTestFinished(close);
  const page = await newTab();
  await page.goto(url);
  return page;
}

export const button = (page, name) => page.getByRole("button", { name, exact: true });
export const link = (page, name) => page.getByRole("link", { name }).first();
export const region = (page, name) => page.getByRole("region", { name });

/** Waits until a text is shown. */
export const shows = (within, text) => within.getByText(text).first().waitFor();

/** axe finds nothing serious, in light or dark, and nothing sticks out of a phone's screen. */
export async function expectUsable(page) {
  const wide = page.viewportSize();
  await page.evaluate(axe.source);
  for (const [colorScheme, viewport] of [
    ["dark", PHONE],
    ["light", wide],
  ]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize(viewport);
    const found = await page.evaluate(async () => {
      const { violations } = await window.axe.run({ resultTypes: ["violations"], preload: false });
      return violations
        .filter(({ impact }) => impact === "serious" || impact === "critical")
        .map(({ id, nodes }) => `${id}: ${nodes[0].html}`);
    });
    expect(found).toEqual([]);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(
      viewport.width,
    );
  }
}
