import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { serveConsole } from "sprag/console";
import { test as anyTest, expect, onTestFinished } from "vitest";
import { postgresUrl } from "../../support/stores.js";
import { openHost } from "./host.js";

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

/** Opens a firewall's console for one owner: as the command serves it, or on PostgreSQL behind a host's sign-in. */
export async function openConsole(firewall, { roots, ...given } = {}, viewport?) {
  const session = { owner: "ana", ...given };
  const page = await newTab();
  if (viewport) await page.setViewportSize(viewport);
  if (postgresUrl) {
    await page.goto((await openHost(firewall, { user: session }, { roots })).signIn("user"));
    return page;
  }
  const { url, close } = await serveConsole(firewall, { ...session, roots });
  onTestFinished(close);
  await page.goto(url);
  return page;
}

export const button = (page, name) => page.getByRole("button", { name, exact: true });
export const link = (page, name) => page.getByRole("link", { name }).first();
export const region = (page, name) => page.getByRole("region", { name });

/** Waits until a text is shown. */
export const shows = (within, text) => within.getByText(text).first().waitFor();

/** What axe finds, what sticks out of the screen, and each tab or pill that its text runs out of. */
async function faultsOnScreen(withAxe) {
  const { violations = [] } = withAxe
    ? await window.axe.run({ resultTypes: ["violations"], preload: false })
    : {};
  const overruns = ({ scrollWidth, clientWidth }) => scrollWidth > clientWidth + 1;
  const pills = [...document.querySelectorAll(".pill")];
  const runsOut = (pill) =>
    pill.getBoundingClientRect().right > pill.parentElement.getBoundingClientRect().right + 1;
  return [
    ...violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
    ...[document.documentElement, ...document.querySelectorAll(".top nav a, .pill, button")]
      .filter(overruns)
      .concat(pills.filter(runsOut))
      .map(({ outerHTML }) => `It does not fit: ${outerHTML.slice(0, 100)}`),
  ];
}

/**
 * The screen is usable on a phone with text of twice the size, on a phone in the dark, and at 1280 px. With the
 * environment variable SCREENSHOTS, each is also saved in that folder, and both schemes are checked at both sizes.
 * With `list`, a phone shows the list and not the open item.
 */
export async function expectUsable(page, name, list?) {
  // The looks do not depend on the store.
  if (postgresUrl) return;
  const folder = process.env.SCREENSHOTS;
  const wide = page.viewportSize();
  const session = await page.context().newCDPSession(page);
  await page.evaluate(axe.source);
  if (list) await page.evaluate(() => document.querySelector(".split").classList.remove("opened"));
  for (const [colorScheme, viewport, standard] of [
    ["light", PHONE, 32],
    ["dark", PHONE, 16],
    ...(folder
      ? [
          ["light", PHONE, 16],
          ["dark", wide, 16],
          ["dark", wide, 32],
        ]
      : []),
    ["light", wide, 16],
  ]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize(viewport);
    await session.send("Page.setFontSizes", { fontSizes: { standard } });
    const label = `${name}-${viewport.width}-${colorScheme}-${standard}`;
    await expect
      .poll(() => page.evaluate(() => getComputedStyle(document.documentElement).fontSize), {
        timeout: 30_000,
      })
      .toBe(`${standard}px`);
    expect.soft(await page.evaluate(faultsOnScreen, folder || standard === 16), label).toEqual([]);
    if (!folder) continue;
    // A screenshot of the full page would put the size of the text back.
    const height = await page.evaluate(() => document.documentElement.scrollHeight);
    await page.setViewportSize({ ...viewport, height });
    await page.screenshot({ path: join(folder, `${label}.png`) });
  }
  await page.setViewportSize(wide);
  if (list) await page.evaluate(() => document.querySelector(".split").classList.add("opened"));
}
