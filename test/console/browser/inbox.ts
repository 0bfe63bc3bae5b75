import { once } from "node:events";
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { defineEffect, governed, owner } from "sprag";
import { consoleHandler } from "sprag/console";
import { expect, onTestFinished } from "vitest";
import { z } from "zod";
import { gate, HOUR, openShop } from "../../support/shop.js";
import { all } from "../../support/stores.js";
import { button, expectUsable, link, newTab, openConsole, PHONE, region, shows, test } from "./chromium.js";

const BIG = { orderId: "A1", cents: 9000 };
const count = async (firewall, wanted) =>
  (await all(firewall.history())).filter(({ type }) => type === wanted).length;

test("two tabs that answer at once agree: two approvals are one, and a denial beats an approval", async () => {
  const { firewall, refundOrder, shop } = await openShop();
  await refundOrder(BIG);
  await refundOrder({ ...BIG, orderId: "A2" });
  const tabs = await Promise.all([openConsole(firewall), openConsole(firewall, { owner: "ben" })]);
  /** Holds each tab's answer until the other's has been sent too. */
  async function together(...answers) {
    const sent = tabs.map(gate);
    for (const [index, tab] of tabs.entries()) {
      const hold = async (route) => {
        sent[index].open();
        await Promise.all(sent.map(({ promise }) => promise));
        await route.continue();
      };
      await tab.route(/\/(approve|deny)\?/, hold, { times: 1 });
    }
    await Promise.all(answers.map((name, index) => button(tabs[index], name).click()));
  }

  await together("Approve", "Approve");
  const results = await Promise.all(tabs.map((tab) => tab.locator(".result strong").innerText()));
  expect(results[0]).toBe(results[1]);
  expect(await count(firewall, "approved")).toBe(1);

  for (const tab of tabs) await link(tab, "Next request").click();
  await button(tabs[1], "Deny…").click();
  await tabs[1].getByLabel("Why not?").fill("It was delivered.");
  await together("Approve", "Deny");
  for (const tab of tabs) await shows(tab, "Denied by ben");
  expect((await refundOrder(BIG)).status).toBe("verified");
  expect((await refundOrder({ ...BIG, orderId: "A2" })).status).toBe("blocked");
  expect(shop.refunds).toHaveLength(1);
});

test("a request that changes is not approved by a page that has not shown it, nor until it is read again", async () => {
  const { firewall, refundOrder, issueCredit } = await openShop();
  await refundOrder(BIG);
  const page = await openConsole(firewall);
  await shows(page, "refund_order");
  const polls = gate();
  await page.route("**/summary", (route) => polls.promise.then(() => route.continue()));
  await page.route(
    "**/approve?*",
    (route) => issueCredit({ ref: "A1", dollars: 90 }).then(() => route.continue()),
    { times: 1 },
  );
  const refused = page.waitForResponse("**/approve?*");
  await button(page, "Approve").click();
  expect((await refused).status()).toBe(409);
  polls.open();

  await shows(page, "The agent changed this request");
  expect(await region(page, "What has changed").innerText()).toMatch(/tool\s+refund_order\s+issue_credit/);
  expect(await button(page, "Approve").isDisabled()).toBe(true);
  await expectUsable(page, "changed");
  expect(await count(firewall, "approved")).toBe(0);
  await button(page, "I have read the new version").click();
  await button(page, "Approve").click();
  await shows(page, "Approved by ana");
});

test("a double click answers one request, and a lost reply is not answered again", async () => {
  const { firewall, refundOrder, ana } = await openShop();
  for (const orderId of ["A1", "A2", "A3"]) await refundOrder({ ...BIG, orderId });
  const page = await openConsole(firewall);
  await button(page, "Approve").dblclick();
  await link(page, "Next request").click();
  expect(await count(firewall, "approved")).toBe(1);

  await page.route("**/grant?*", (route) => route.fetch().then(() => route.abort()));
  await button(page, "Grant for a while…").click();
  await page.getByLabel("Test of order").selectOption("is anything");
  await button(page, "Approve and grant").dblclick();
  await shows(page, "Approved by ana");
  await shows(page, "A grant was given with it");
  await expect.poll(() => page.getByRole("alert").count()).toBe(0);
  expect(await ana.grants()).toMatchObject([
    { maxUses: 5, where: { cents: { max: 9000 } }, mission: "default" },
  ]);
  expect(await ana.pending()).toMatchObject([{ args: { orderId: "A3" } }]);
});

test("a poll from before an answer does not bring the request back", async () => {
  const { firewall, refundOrder } = await openShop();
  await refundOrder(BIG);
  const page = await openConsole(firewall);
  await button(page, "Approve").waitFor();
  // The next reads of the list and of the request are answered at once, and delivered only when the test says.
  await page.evaluate(() => {
    const realFetch = fetch;
    window.held = [];
    window.fetch = async (url, init) => {
      const response = await realFetch(url, init);
      if (!/api\/(inbox|requests)/.test(url) || window.held.length === 2) return response;
      const json = await response.json();
      await new Promise((deliver) => window.held.push(deliver));
      return Object.assign(response, { json: async () => json });
    };
  });
  await firewall.note("Something else happens.");
  await expect.poll(() => page.evaluate(() => window.held.length), { timeout: 30_000 }).toBe(2);
  await button(page, "Approve").click();
  await shows(page, "Approved by ana");
  await shows(page, "Nothing is waiting");

  const shown = await page.evaluate(async () => {
    for (const deliver of window.held) deliver();
    await new Promise(requestAnimationFrame);
    return document.querySelector("main").textContent;
  });
  expect(shown).toContain("Approved by ana");
  expect(shown).toContain("Nothing is waiting");
});

test("the inbox fills by itself, and is worked by keyboard alone", async () => {
  const { firewall, refundOrder, ana } = await openShop();
  const page = await openConsole(firewall);
  await shows(page, "You are up to date");
  await expectUsable(page, "inbox-empty");
  await refundOrder(BIG);
  await refundOrder({ ...BIG, orderId: "A2" });
  await shows(page.getByRole("list"), "A2");
  await button(page, "Approve").waitFor();

  await page.keyboard.press("a");
  expect(await count(firewall, "approved")).toBe(0);
  await page.keyboard.press("Enter");
  await shows(page, "Approved by ana");
  await page.keyboard.press("j");
  await shows(page.getByRole("article"), "order/A2");
  await page.keyboard.press("d");
  await page.locator("input:focus").waitFor();
  await page.keyboard.type("dad joke");
  for (const key of ["Tab", "ArrowDown", "Tab", "Space", "Enter"]) await page.keyboard.press(key);
  await shows(page, "Denied by ana");
  expect(await ana.denials()).toMatchObject([{ reason: "dad joke", cover: "target", everywhere: true }]);
});

test("an agent's markup and invisible characters are shown as text, on every page", async () => {
  const markup = '<img src=x onerror="document.title=1"><script>document.title=1</script>';
  const sly = `pay\u202Egnp.exe\u200B\u{E0041}\u2028${markup}`;
  const send = defineEffect({ type: "mail.send", params: z.looseObject({}), target: () => sly });
  const { firewall, ana, clock } = await openShop({ effects: [send] });
  const tool = governed(firewall, { tool: `send\u200D${markup}`, effect: send }, () => {
    throw new Error(sly);
  });
  const context = { mission: `m\u202E${markup}`, actor: `a\u2066${markup}` };
  const args = {
    [sly]: `line\n${sly}`,
    id: { toString: 1 },
    constructor: "5",
    long: `${"x".repeat(3000)}THE END`,
  };
  await ana.grant({
    effect: send,
    where: { [sly]: { equals: `line\n${sly}` } },
    maxUses: 2,
    until: clock.now() + HOUR,
  });
  await tool(args, context);
  const denied = (await tool({ ...args, n: 1 }, context)).request;
  await ana.deny(denied.id, { digest: denied.digest, reason: sly });
  await tool({ ...args, n: 2 }, context);
  await firewall.note(sly, context);

  const page = await openConsole(firewall);
  async function expectInert(landmark) {
    await shows(page, landmark);
    const text = await page.locator("body > div").textContent();
    expect(text).toContain(`payU+202Egnp.exeU+200B U+E0041 U+2028${markup}`);
    expect(text).not.toMatch(/(?!\n)[\p{Cc}\p{Cf}\p{Zl}]/u);
    expect(await page.locator("body > div").locator("img, script").count()).toBe(0);
  }
  await button(page, "Show 1,007 more characters").click();
  await button(page, "Grant for a while…").click();
  await expectInert("THE END");
  await expectUsable(page, "hostile");
  await link(page, "Proof").click();
  await expectInert("A note authorizes nothing");
  await expectUsable(page, "hostile-proof");
  await link(page, "Needs attention").click();
  await shows(page, "It blocks this action");
  await shows(page, "1 use left");
  await expectInert("The tool's own word");
  await expectUsable(page, "hostile-attention");
  expect(await page.title()).toBe("(1) Needs attention · Sprag");
});

test("behind a host's cookie and under its path, two owners make a quorum from their phones", async () => {
  const policy = { rules: [{ name: "two", effect: "payment.refund", action: "ask", quorum: 2 }] };
  const { firewall, refundOrder, clock } = await openShop({ policy });
  const { request } = await refundOrder(BIG, { scope: "acme" });
  // An approval that lapsed while it waited for the other must be given again.
  await owner(firewall, "ana", { scope: "acme" }).approve(request.id, { digest: request.digest });
  clock.advance(request.approvalTtlMs);
  const handler = consoleHandler(firewall, {
    authenticate({ headers }) {
      const name = /^user=(\w+)$/.exec(headers.get("cookie"))?.[1];
      return name && { owner: name, scope: "acme" };
    },
  });
  const { fetch } = new Hono().mount("/ops/approvals", handler);
  const server = serve({ fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false });
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const url = `http://127.0.0.1:${server.address().port}/ops/approvals`;

  const page = await newTab();
  await page.setViewportSize(PHONE);
  await page.goto(url);
  await link(page, "Sign in").waitFor();
  for (const [value, result] of [
    ["ana", "It needs 1 more approval."],
    ["ben", "Approved by ana and ben"],
  ]) {
    await page.context().addCookies([{ name: "user", value, url }]);
    await page.goto(url);
    await link(page, "Payment refund").tap();
    await button(page, "Approve").tap();
    await shows(page, result);
  }
  expect((await refundOrder(BIG, { scope: "acme" })).status).toBe("verified");
});
