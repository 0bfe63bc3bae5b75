import { expect } from "vitest";
import { approve } from "../../support/shop.js";
import { openTill } from "../till.js";
import { button, expectUsable, link, openConsole, region, shows, test } from "./chromium.js";

const sentence = (page) => page.locator(".sentence");

test("a grant is capped at a typed amount of money, says what it allows, and ends with a later denial", async () => {
  const { firewall, pay, ana } = await openTill();
  await pay("A1");
  const page = await openConsole(firewall);
  await button(page, "Grant for a while…").click();
  await shows(sentence(page), "where order is A1 and amount is at most $90.00 run without asking");
  await page.getByLabel("Test of amount").selectOption("is anything");
  await shows(sentence(page), "There is no cap on amount");
  await page.getByLabel("Test of amount").selectOption("is at most");
  await page.getByLabel("Value of amount").fill("1,000");
  await shows(sentence(page), "Type amount as an amount of USD");
  expect(await button(page, "Approve and grant").isDisabled()).toBe(true);
  await page.getByLabel("Value of amount").fill("120.5");
  await page.getByLabel("Test of order").selectOption("is anything");
  await shows(
    sentence(page),
    "for 1 hour lets any payment.refund where amount is at most $120.50 run without asking, up to 5 more times, in the mission “ticket-7” only.",
  );
  await button(page, "Approve and grant").click();
  await shows(region(page, "Its grant"), "5 uses left");
  await expectUsable(page, "granted");

  const statusOf = async (...call) => (await pay(...call)).status;
  expect(await statusOf("B1", "120.50 USD")).toBe("verified");
  for (const amount of ["120.51 USD", "50000 USD", "100 KWD", "1 EUR"])
    expect(await statusOf("B2", amount)).toBe("pending");

  await button(page, "Deny after all…").click();
  await page.getByLabel("Why not?").fill("It was delivered.");
  await button(page, "Deny").click();
  await shows(region(page, "Its grant"), "has ended");
  expect([await ana.grants(), await statusOf("B3", "1 USD")]).toEqual([[], "pending"]);
});

test("a denial says where it holds, is widened later, and takes a typed bound", async () => {
  const { firewall, pay } = await openTill();
  await pay("A1");
  await pay("B1", "900 USD");
  const page = await openConsole(firewall);
  await button(page, "Deny…").click();
  await page.getByLabel("Why not?").fill("Fraud.");
  await page.getByLabel("Also anything on order/A1").check();
  await shows(sentence(page), "This blocks anything on order/A1, in the mission “ticket-7” only");
  await button(page, "Deny").click();
  await shows(page, "Denied by ana");
  const elsewhere = async (order, amount, mission) => (await pay(order, amount, { mission })).status;
  expect(await elsewhere("A1", "1 USD", "ticket-8")).toBe("pending");

  await link(page, "Needs attention").click();
  await link(page, "Widen it").click();
  await button(page, "Widen…").click();
  await shows(sentence(page), "This blocks anything on order/A1, in every mission");
  await button(page, "Deny").click();
  await shows(page.locator(".result"), "in every mission");
  await expectUsable(page, "denied");
  expect(await elsewhere("A1", "2 USD", "ticket-9")).toBe("blocked");

  await link(page, "Next request").click();
  await shows(page.getByRole("article"), "on order B1");
  await button(page, "Deny…").click();
  await page.getByLabel("Why not?").fill("Too large.");
  await page.getByLabel("Also every payment.refund").check();
  await page.getByLabel("Test of order").selectOption("is anything");
  await page.getByLabel("Value of amount").fill("500");
  await shows(sentence(page), "every payment.refund where amount is at least $500.00");
  await button(page, "Deny").click();
  await shows(page, "Denied by ana");
  expect([(await pay("C1", "500 USD")).status, (await pay("C2", "499.99 USD")).status]).toEqual([
    "blocked",
    "pending",
  ]);
});

test("an owner amends an amount and declines another request", async () => {
  const { firewall, pay, ana, till } = await openTill();
  await pay("A1");
  await pay("B1");
  const page = await openConsole(firewall);
  await button(page, "Amend…").click();
  await page.getByLabel("Value of amount").fill("40");
  await page.getByLabel("Why the change?").fill("Only the damaged item.");
  await shows(sentence(page), "with amount $40.00 in place of $90.00");
  await button(page, "Approve as amended").click();
  await shows(page, "Amended by ana");
  await shows(page, "Only the changed request can run, with amount $40.00.");
  await shows(page, "What it was to change");
  await expectUsable(page, "amended");
  expect(await pay("A1")).toMatchObject({ next: "call_with", suggested: { amount: { minor: 4000 } } });
  await pay("A1", "40 USD");
  expect(till.paid).toEqual([{ order: "A1", amount: { currency: "USD", minor: 4000 } }]);
  await page.reload();
  await shows(page, "The changed call has been made.");
  expect(await button(page, "Deny after all…").count()).toBe(0);
  await link(page, "See the new request").click();
  await shows(page, "An independent read shows the expected state.");
  expect(await page.getByText("names no state to expect").count()).toBe(0);

  await link(page, "Next request").click();
  await button(page, "Decline…").click();
  await page.getByLabel("Why not this one?").fill("Ask for the photo first.");
  await expectUsable(page, "decline");
  await button(page, "Decline").click();
  await shows(page, "Declined by ana");
  expect((await ana.denials()).map(({ reason }) => reason)).toEqual(["Only the damaged item."]);
});

test("a second request on one order says what has happened since, and why it is asked again", async () => {
  const { firewall, pay, ana } = await openTill();
  const first = await pay("A1", "30 USD");
  await pay("A1", "60 USD");
  await approve(ana, first);
  await pay("A1", "30 USD");
  const page = await openConsole(firewall);
  await shows(region(page, "Since it was asked"), "Refund $30.00 on order A1");
  await button(page, "Approve").click();
  await shows(page, "the agent may have to ask again");
  expect(await page.getByRole("article").innerText()).not.toMatch(/may do this once|\bNow\b/);

  expect((await pay("A1", "60 USD")).status).toBe("pending");
  await shows(page, "The call has changed since");
  await link(page, "See the new request").click();
  const changed = region(page, "What has changed");
  await shows(changed, "ana approved this before");
  expect(await changed.innerText()).toMatch(/state\.refunded\s+\$0\.00\s+\$30\.00/);
  await expectUsable(page, "asked-again");
});

test("several requests are answered at once, each under the digest that it had when it was chosen", async () => {
  const { firewall, pay, ana, till } = await openTill();
  for (const order of ["A1", "A2", "A3", "A4"]) await pay(order);
  const page = await openConsole(firewall);
  for (const order of ["A1", "A2", "A3"]) await page.getByLabel(new RegExp(`^Choose: .*${order}`)).check();
  till.paid.push({ order: "A2", amount: { currency: "USD", minor: 1 } });
  await pay("A2");
  await button(page, "Answer 3…").click();
  await shows(page, "The agent has changed this since you chose it");
  await button(page, "Approve all 3").click();
  await shows(page, "1 of 3 did not go through");
  await shows(page, "the agent changed the request first");
  await expectUsable(page, "batch-refused");
  expect((await ana.pending()).map(({ args }) => args.order)).toEqual(["A2", "A4"]);

  await button(page, "Close").click();
  await page.getByLabel(/^Choose: .*A4/).check();
  await button(page, "Choose all").click();
  await button(page, "Answer 2…").click();
  await button(page, "Deny all…").click();
  await page.getByLabel("Why not?").fill("Duplicates.");
  await expectUsable(page, "batch-deny");
  await button(page, "Deny all 2").click();
  await shows(page, "Nothing is waiting");
  expect(await ana.denials()).toHaveLength(2);
});

test("an owner who approves several is told in plain words of one that is for others", async () => {
  const rules = [
    { name: "refunds", effect: "payment.refund", action: "ask", approvers: ({ actor }) => actor },
  ];
  const { firewall, pay } = await openTill({ policy: { admins: ["lena"], rules } });
  await pay("A1", "90 USD", { actor: "ana" });
  await pay("A2", "90 USD", { actor: "ben" });
  const page = await openConsole(firewall);
  await page.getByLabel(/^Choose: .*A1/).check();
  await page.getByLabel(/^Choose: .*A2/).check();
  await button(page, "Answer 2…").click();
  await button(page, "Approve all 2").click();
  await shows(page, "Approved by ana");
  await shows(page, "Your approval was not recorded: you are not among those who may approve it.");
});
