import { spawn } from "node:child_process";
import { on } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, onTestFinished } from "vitest";
import { rowsOf } from "../../examples/example.js";
import { all, open, scratchFolder } from "../../support/stores.js";
import { button, expectUsable, link, newTab, region, shows, test } from "./chromium.js";

test("the demo's owner gives four answers, refreshing at each step, and sees a verified end", async () => {
  const folder = scratchFolder();
  const demo = spawn(process.execPath, ["--import", "tsx", "examples/console/main.ts", folder], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(() => demo.kill());
  const lines = on(createInterface(demo.stdout), "line");
  async function printed(pattern) {
    for (;;) {
      const [match] = pattern.exec((await lines.next()).value[0]) ?? [];
      if (match) return match;
    }
  }
  const [url, page] = await Promise.all([printed(/http:\S+/), newTab()]);
  await page.goto(url);
  const request = page.getByRole("article");

  /** Reads a request after a refresh, answers it, and finds the answer after another. */
  async function step(text, answer, result) {
    await shows(request, text);
    await page.reload();
    await shows(request, text);
    await answer();
    await shows(request, result);
    await page.reload();
    await shows(request, result);
  }
  const approve = () => button(page, "Approve").click();
  const deny = async () => {
    await button(page, "Deny…").click();
    await page.getByLabel("Why not?").fill("The cell is in maintenance.");
    await button(page, "Deny").click();
  };
  const next = () => link(page, "Next request").click();

  await shows(request, "14 of 12, 2 over");
  expect(page.url()).not.toContain("token");
  await expectUsable(page, "replan");
  expect(await request.innerText()).not.toMatch(/portfolio|loss of|Grant for/);
  await step("quantity goes from 10 to 8", approve, "Approved by maya");
  await next();
  await shows(request, "It promises rush a quantity of 10");
  expect(await request.innerText()).toMatch(/Now\s+\d+ of \d+\s+After/);
  expect(await request.innerText()).not.toMatch(/portfolio|null|[{}]/);
  await expectUsable(page, "obligation");
  await step("It promises rush", approve, "Approved by maya");
  await next();
  await step(/09:10\W+09:40 UTC/, deny, "Denied by maya");
  await next();
  await shows(request, "maya said: “The cell is in maintenance.”");
  await expectUsable(page, "booking");
  await step(/09:40\W+10:10 UTC/, approve, "An independent read shows the expected state.");
  await printed(/The mission has ended/);

  await link(page, "See the proof").click();
  await page.reload();
  await shows(page, "4 verified");
  const pills = (name) => region(page, name).locator(".pill").allInnerTexts();
  expect(await region(page, "What was asked").innerText()).toContain(
    "Book cell-1 for the order rush, from 09:10 to 09:40 UTC",
  );
  expect(await region(page, "What plan won").innerText()).toContain("display: quantity goes from 10 to 8");
  expect(await pills("What the owner decided")).toEqual(["Approved", "Approved", "Denied", "Approved"]);
  expect(await pills("What is proved")).toEqual(["Verified", "Verified", "Verified", "Verified"]);
  expect(await region(page, "Capacity").innerText()).toMatch(/Before\s+14 of 12, 2 over\s+After\s+11 of 12/);
  expect(await page.locator(".counts").innerText()).toMatch(
    /^Answers\s4\sBlocks\s4\sAttempts\s4\sReceipts\s4$/,
  );
  await shows(page, "Through submit_schedule_change");
  expect(await page.locator("main").innerText()).not.toMatch(/Evaluate it again|Through sprag/);
  await expectUsable(page, "demo-proof");

  expect(rowsOf(join(folder, "factory.db"), "SELECT starts FROM reservations")).toEqual([
    ["2026-08-26T09:40:00.000Z"],
  ]);
  const firewall = await open({ store: join(folder, "sprag.db") });
  const events = await all(firewall.history({ mission: "rush-order" }));
  expect(events.filter(({ type }) => type === "approved" || type === "denied")).toHaveLength(4);
}, 120_000);
