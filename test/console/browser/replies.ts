import { serveConsole } from "sprag/console";
import { expect, onTestFinished } from "vitest";
import { approve, deny, gate } from "../../support/shop.js";
import { openTill } from "../till.js";
import { button, expectUsable, link, newTab, openConsole, PHONE, region, shows, test } from "./chromium.js";
import { openHost } from "./host.js";

const alert = (page) => page.locator(".decision").getByRole("alert");

/** Keeps a page from hearing of anything, until the gate that it gives is opened. */
async function deafen(page) {
  const polls = gate();
  await page.route("**/summary*", (route) => polls.promise.then(() => route.continue()).catch(() => {}));
  page.on("request", (request) => request.method() === "POST" && polls.open());
  return polls;
}

test("an answer that meets an expired session is kept, and goes through after a new sign-in", async () => {
  const { firewall, pay, ana } = await openTill();
  await pay("A1");
  const host = await openHost(firewall, { ana: { owner: "ana" } });
  const page = await newTab();
  await page.goto(host.url);
  await link(page, "ana").click();
  await button(page, "Deny…").click();
  await page.getByLabel("Why not?").fill("It was delivered.");
  host.expire();
  await button(page, "Deny").click();
  await shows(alert(page), "Nothing was recorded");
  expect([await ana.denials(), await page.getByLabel("Why not?").inputValue()]).toEqual([
    [],
    "It was delivered.",
  ]);
  await expectUsable(page, "signed-out");

  const [tab] = await Promise.all([page.waitForEvent("popup"), link(alert(page), "Sign in again").click()]);
  await link(tab, "ana").click();
  await shows(tab, "Refund $90.00");
  await tab.close();
  await expect.poll(() => page.getByRole("alert").count(), { timeout: 30_000 }).toBe(0);
  await page.reload();
  await button(page, "Deny…").click();
  await button(page, "Deny").click();
  await shows(page, "Denied by ana");
  expect(await ana.denials()).toMatchObject([{ reason: "It was delivered." }]);
});

test("a 200 that is not the console's, and a server that hangs, are not taken for success", async () => {
  const { firewall, pay, ana } = await openTill();
  await pay("A1");
  const page = await openConsole(firewall);
  await page.route("**/approve?*", (route) => route.fulfill({ json: { status: "approved" } }), { times: 1 });
  await button(page, "Approve").click();
  await shows(alert(page), "Nothing was recorded");
  // Even in the console's name, a reply proves nothing that the ledger does not show.
  const headers = { "Sprag-Console": "1" };
  await page.route("**/approve?*", (route) => route.fulfill({ json: {}, headers }), { times: 1 });
  await button(page, "Approve").click();
  await shows(alert(page), "Still waiting");
  expect(await ana.pending()).toHaveLength(1);

  const server = gate();
  await page.route("**/api/**", (route) => server.promise.then(() => route.continue()).catch(() => {}));
  await button(page, "Approve").click();
  await shows(page, "Sending…");
  await shows(page, "No reply yet");
  await shows(page, "The console is not answering");
  server.open();
  await shows(page, "Approved by ana");
  await expect.poll(() => page.getByRole("alert").count(), { timeout: 30_000 }).toBe(0);
});

test("an owner who comes second is told what was recorded", async () => {
  const { firewall, pay, ben, till } = await openTill();
  const asked = await pay("A1");
  for (const order of ["B1", "B2", "B3"]) await approve(ben, await pay(order));
  till.behave = () => "Done.";
  const [wrong, alsoWrong] = [await pay("B1"), await pay("B2")];
  till.behave = () => Promise.reject(new Error("Timed out."));
  const lost = await pay("B3");

  const page = await openConsole(firewall);
  await button(page, "Deny…").click();
  await page.getByLabel("Why not?").fill("Mine.");
  await deny(ben, asked, { reason: "Theirs." });
  await button(page, "Deny").click();
  await shows(alert(page), "Your denial was not recorded. The ledger has this instead: Denied by ben.");
  await shows(page, "ben said: “Theirs.”");
  expect(await page.getByLabel("Why not?").inputValue()).toBe("Mine.");

  await link(page, "Needs attention").click();
  const news = page.locator(".news");
  await button(page, "It happened…").click();
  await deafen(page);
  await ben.resolve(lost.attemptId, { applied: false });
  await button(page, "It happened").click();
  await shows(news, "ben has already said that it did not happen. Your answer was not recorded.");

  const row = (order) => region(page, "Not as expected").getByRole("listitem").filter({ hasText: order });
  await row("B1").getByRole("textbox").fill("Paid by hand.");
  await deafen(page);
  await ben.review(wrong.attemptId, { note: "Wrote to them." });
  await button(row("B1"), "Mark as reviewed").click();
  await shows(news, "ben has already reviewed this: “Wrote to them.” Your note was not recorded.");

  await row("B2").getByRole("textbox").fill("Half a thou");
  await ben.review(alsoWrong.attemptId, { note: "Seen." });
  await shows(news, "has left the list. Your note was not recorded: “Half a thou”");
});

test("a tab is cleared by a sign-in as another tenant, and answers nothing in their name", async () => {
  const { firewall, pay } = await openTill();
  await pay("SECRET", "90 USD", { scope: "acme" });
  const users = {
    ana: { owner: "ana", scope: "acme" },
    cy: { owner: "cy", scope: "acme" },
    bo: { owner: "bo", scope: "bolt" },
  };
  const host = await openHost(firewall, users);
  const page = await newTab();
  const become = (user) => page.request.get(host.signIn(user));
  await page.goto(host.signIn("ana"));
  await button(page, "Approve").waitFor();
  await deafen(page);
  await become("cy");
  const refused = page.waitForResponse("**/approve?*");
  await button(page, "Approve").click();
  expect((await refused).status()).toBe(409);

  await shows(page.locator(".who"), "cy");
  await shows(page.getByRole("article"), "SECRET");
  await become("bo");
  await shows(page, "You are up to date");
  expect(await page.locator("body > div").innerText()).not.toContain("SECRET");
  expect(page.url()).toBe(`${host.url}#/inbox`);
});

test("a session with several scopes sees where work waits, and answers there", async () => {
  const { firewall, pay } = await openTill();
  for (const order of ["B1", "B2"]) await pay(order, "90 USD", { scope: "bolt" });
  await pay("C1", "90 USD", { scope: "cork" });
  const page = await openConsole(firewall, { scopes: ["acme", "bolt"] });
  await shows(page, "2 elsewhere");
  await page.getByLabel("Scope").selectOption("bolt: 2 for you");
  await button(page, "Approve").click();
  await shows(page, "Approved by ana");
  await page.reload();
  await link(page, "See the proof").click();
  await shows(region(page, "What was asked"), "on order B2");
  expect((await pay("B1", "90 USD", { scope: "bolt" })).status).toBe("verified");
  await page.goto(page.url().replace("bolt", "cork"));
  await shows(page, 'You are signed in to "acme", "bolt" only.');
  await expectUsable(page, "foreign-scope");
});

test("a link from the command's console opens in a new tab", async () => {
  const { firewall, pay } = await openTill();
  await pay("A1");
  const { url, close } = await serveConsole(firewall, { owner: "ana" });
  onTestFinished(close);
  const [page, tab] = [await newTab(), await newTab()];
  await page.goto(url);
  await button(page, "Approve").waitFor();
  expect(page.url()).not.toContain("token");
  await tab.goto(page.url());
  await shows(tab.getByRole("article"), "Refund $90.00 on order A1");
});

test("on a phone, a second tap on a row answers nothing", async () => {
  const { firewall, pay, ana } = await openTill();
  await pay("A1");
  const page = await openConsole(firewall, {}, PHONE);
  await link(page, /^Refund/).waitFor();
  // The page's timers stand still, so that the second tap comes in time however slow the machine is.
  await page.evaluate(() => {
    const real = setTimeout;
    const held = [];
    window.setTimeout = (work, ms) => (ms === 1000 ? held.push(work) : real(work, ms));
    window.passTime = () => held.map((work) => work());
  });
  const posts = [];
  page.on("request", (request) => request.method() === "POST" && posts.push(request.url()));
  await link(page, /^Refund/).tap();
  const { x, y } = await button(page, "Approve").boundingBox();
  await page.touchscreen.tap(x + 10, y + 10);
  await page.evaluate(() => fetch(location.href));
  expect([posts, (await ana.pending()).length]).toEqual([[], 1]);
  await page.evaluate(() => window.passTime());
  await button(page, "Approve").tap();
  await shows(page, "Approved by ana");
});
