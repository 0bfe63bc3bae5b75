import { expect } from "vitest";
import { approve } from "../../support/shop.js";
import { openTill } from "../till.js";
import { button, expectUsable, link, openConsole, PHONE, shows, test } from "./chromium.js";

const listOf = (page, name = "Waiting requests") => page.getByRole("list", { name });
const titles = (page, name?) => listOf(page, name).locator("strong").allInnerTexts();
const lists = (page, expected, name?) =>
  expect.poll(() => titles(page, name), { timeout: 30_000 }).toEqual(expected);

test("a long inbox keeps its place through an answer, a reload and Back", async () => {
  const { firewall, pay } = await openTill();
  for (let order = 1; order <= 29; order++) await pay(`A${order}`);
  const page = await openConsole(firewall);
  const article = page.getByRole("article");
  await shows(listOf(page), "A25");
  expect(await titles(page)).toHaveLength(25);
  await button(page, "Next").click();
  await link(page, /A27/).click();
  await shows(article, "order A27");
  await expectUsable(page, "second-page", "list");
  await button(page, "Approve").click();
  await shows(page, "Approved by ana");
  await page.reload();
  await shows(page, "Page 2");
  await link(page, "Next request").click();
  await shows(article, "order A28");
  await link(page, "Proof").click();
  await page.goBack();
  await shows(article, "order A28");
  await shows(page, "Page 2");

  await page.setViewportSize(PHONE);
  await link(page, "← Inbox").tap();
  await button(page, "Previous").tap();
  await link(page, /A20/).tap();
  await shows(article, "order A20");
  await page.goBack();
  const { y } = await link(page, /A20/).boundingBox();
  expect(y > 0 && y < PHONE.height).toBe(true);
  expect(await page.locator("main").textContent()).not.toContain("up to date");
});

test("the inbox is filtered through its address, and says who may approve and until when", async () => {
  const ask = (name, order, terms) => ({
    name,
    effect: "payment.refund",
    action: "ask",
    when: ({ params }) => params.order === order,
    ...terms,
  });
  const escalate = { after: "10m", to: ["lena"] };
  const rules = [
    ask("two", "Q1", { approvers: ["ana", "ben"], quorum: 2 }),
    ask("theirs", "T1", { approvers: ["ben"], expires: "30m", escalate }),
  ];
  const { firewall, pay, ana } = await openTill({ policy: { admins: ["ana", "lena"], rules } });
  await pay("T1");
  await approve(ana, await pay("Q1"));
  await pay("M1", "5 USD", { mission: "ticket-8" });
  const page = await openConsole(firewall);
  const article = page.getByRole("article");
  await shows(article, /^ben \(from 4 Jan.* 08:10 also lena\)$/);
  await shows(article, /^4 Jan.* 08:30$/);
  expect(await button(page, "Approve").count()).toBe(0);
  expect(await listOf(page).locator(".pill").allInnerTexts()).toEqual([
    "For others",
    "30 minutes left",
    "You approved",
    "1 of 2",
  ]);
  expect(await page.title()).toBe("(1) Inbox · Sprag");
  await expectUsable(page, "for-others");

  await page.getByLabel("Only mine").click();
  await page.reload();
  await lists(page, ["Refund $5.00 on order M1"]);
  await page.getByLabel("Only mine").click();
  await button(page, "Filters").click();
  await page.getByLabel("Effect").selectOption("payment.refund");
  await page.getByLabel("Expires").selectOption("Within an hour");
  await lists(page, ["Refund $90.00 on order T1"]);
  await page.getByRole("search").getByLabel("Mission").selectOption("ticket-8");
  await shows(page, "3 waiting, 1 for you");
  expect(page.url()).toMatch(/#\/inbox\?effect=payment.refund&within=3600000&mission=ticket-8$/);
  await button(page, "Clear the filters").click();
  await page.getByRole("searchbox").fill("q1");
  await lists(page, ["Refund $90.00 on order Q1"]);
});

test("a past mission is found by its order or a part of its name, and nothing else is listed", async () => {
  const { firewall, pay, ana } = await openTill();
  for (const [order, mission] of [
    ["ZX-481", "Ticket-Élodie"],
    ["ZY-900", "заказ-7"],
  ]) {
    await approve(ana, await pay(order, "9 USD", { mission }));
    await pay(order, "9 USD", { mission });
  }
  const page = await openConsole(firewall);
  await page.getByRole("searchbox").fill("zx-48");
  await link(page, "Search past missions too").click();
  await lists(page, ["Ticket-Élodie"], "Missions");
  await page.getByRole("searchbox").fill("nobody");
  await shows(page, "No match for “nobody”.");
  await expectUsable(page, "no-match");
  await page.getByRole("searchbox").fill("ЗАК");
  await lists(page, ["заказ-7"], "Missions");
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    button(page, "Download the bundle").click(),
  ]);
  expect(download.suggestedFilename()).toBe("заказ-7.jsonl");
});
