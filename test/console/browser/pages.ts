import { defineEffect, governed } from "sprag";
import { expect } from "vitest";
import { z } from "zod";
import { deny, HOUR, openShop, smallRefunds } from "../../support/shop.js";
import { button, expectUsable, link, openConsole, region, shows, test } from "./chromium.js";

const effect = "payment.refund";

test("what needs attention is shown with its differences and put right, and none of it looks like success", async () => {
  const notify = defineEffect({ type: "mail.send", params: z.object({}) });
  const policy = {
    rules: [...smallRefunds.rules, { name: "mail", effect: notify, action: "allow" }],
    limits: [{ name: "daily", effect, max: 10_000, window: "1d", amount: ({ params }) => params.cents }],
    breakers: [{ name: "shop", effect, failures: 2, coolDown: "5m" }],
  };
  const { firewall, refundOrder, shop, ana, clock } = await openShop({ policy, effects: [notify] });
  await deny(ana, await refundOrder({ orderId: "A0", cents: 9000 }));
  await ana.grant({ effect, maxUses: 3, until: clock.now() + HOUR });
  await governed(firewall, { tool: "mail", effect: notify }, () => "Verified and delivered!")({});
  shop.behave = () => Promise.reject(new Error("The gateway timed out."));
  await refundOrder({ orderId: "A1", cents: 1500 });
  shop.behave = ({ params }) => shop.apply({ ...params, cents: 25 });
  await refundOrder({ orderId: "A2", cents: 2500 });

  const page = await openConsole(firewall);
  await link(page, "Needs attention").click();
  await shows(region(page, "Did it happen?"), "The gateway timed out.");
  await shows(region(page, "Limits in use"), "4,000 of 10,000");
  await shows(region(page, "Open breakers"), "2 failures in a row");
  const mismatches = region(page, "Not as expected");
  expect(await mismatches.getByRole("table").innerText()).toMatch(
    /Expected\s+Found\s+refundedCents\s+2500\s+25$/,
  );

  for (const [choice, after] of [
    ["It happened", "No attempt is in doubt."],
    ["Lift", "No denial stands."],
    ["Revoke", "No grant stands."],
  ]) {
    await button(page, `${choice}…`).click();
    if (choice === "It happened") await expectUsable(page, "confirm");
    await button(page, choice).click();
    await shows(page, after);
  }
  await mismatches.getByRole("textbox").fill("Refunded the rest by hand.");
  await button(mismatches, "Mark as reviewed").click();
  await shows(page, "No mismatch waits");
  await expectUsable(page, "attention-cleared");
  expect([await ana.unresolved(), await ana.denials(), await ana.grants()]).toEqual([[], [], []]);

  await link(page, "Proof").click();
  const proved = region(page, "What is proved");
  for (const text of ["On the tool's own word", "On the word of ana", "Mismatch"]) await shows(proved, text);
  const decided = await region(page, "What the owner decided").locator(".pill").allInnerTexts();
  expect(decided).toEqual(["Denied, then lifted", "Resolved", "Denial lifted", "Reviewed"]);
  await shows(page, "Refunded the rest by hand.");
  expect(await page.locator(".question .bad").allInnerTexts()).toEqual(["Mismatch"]);
  expect(await page.locator(".proved").count()).toBe(0);
});
