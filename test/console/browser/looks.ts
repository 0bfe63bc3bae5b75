import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { defineEffect, field, governed } from "sprag";
import { directory, openRuns } from "sprag/runs";
import { expect } from "vitest";
import { z } from "zod";
import { sha256Hex } from "../../../packages/core/src/index.js";
import { codingEffects } from "../../../packages/policy/src/presets/coding-effects.js";
import { approve, deny, HOUR } from "../../support/shop.js";
import { scratchFolder } from "../../support/stores.js";
import { openTill } from "../till.js";
import { button, expectUsable, link, openConsole, region, shows, test } from "./chromium.js";

const effectOf = (type, params, more = {}) => defineEffect({ type, params: z.object(params), ...more });

test("commands, files, times and ordinary text are shown as what they are, and only what can deceive is marked", async () => {
  const path = join(scratchFolder(), "notes.md");
  const old = "Refunds\nThey take a week.\n";
  writeFileSync(path, old);
  const push = effectOf("site.publish", { site: z.string() }, { target: ({ site }) => `site/${site}` });
  const tidy = effectOf("cache.clear", { folder: z.string() });
  const implies = () => [tidy({ folder: "/srv/cache" }), push({ site: "shop" })];
  const shell = effectOf("job.run", { command: z.string() }, { implies });
  const write = effectOf(
    "file.write",
    { path: z.string(), content: z.string() },
    { read: () => ({ sha256: sha256Hex(old) }) },
  );
  const mail = effectOf("mail.send", { body: z.string(), at: z.string(), fee: field.money() });
  const policy = { rules: [{ name: "jobs", effect: [shell, tidy], action: "allow" }] };
  const { firewall } = await openTill({ effects: [shell, push, tidy, write, mail], policy });
  const ask = (effect, args) => governed(firewall, { tool: "tool", effect }, () => {})(args);
  const body = "Hi 👩‍👩‍👧 ❤️ 1️⃣ 🏴󠁧󠁢󠁳󠁣󠁴󠁿\r\n\t10\u00A0€ \u001B[31mred\u001B[0m می\u200Cخواهم";
  await ask(mail, { body, at: "2027-03-01T10:00:00+01:00", fee: "1234.500 KWD" });
  await ask(shell, { command: "make clean\nmake\u00A0--dry-run" });
  await ask(write, { path, content: "Refunds\nThey take a day.\n" });

  const page = await openConsole(firewall);
  const does = region(page, "What it does");
  await shows(does, /1 Mar 2027, 09:00 UTC/);
  await shows(does, "KWD 1,234.500");
  expect(await page.locator("mark").count()).toBe(0);
  await link(page, /^Job run/).click();
  await shows(does, "make clean");
  expect(await page.locator("pre.command").innerText()).toBe("make clean\nmakeU+00A0--dry-run");
  expect(await region(page, "What it amounts to").innerText()).toMatch(
    /Site publish\s+Needs an owner\s+site\s+shop\s+Cache clear/,
  );
  await expectUsable(page, "command");
  await button(page, "Grant for a while…").click();
  await shows(page, "any site.publish where site is shop");
  await button(page, "Approve and grant").click();
  await shows(page, "Approved by ana");
  expect((await ask(shell, { command: "make all" })).status).toBe("unverified");
  await link(page, /^File write/).click();
  await shows(does, "-They take a week.");
  await shows(does, "+They take a day.");
  expect(await page.getByRole("article").innerText()).not.toMatch(/[0-9a-f]{64}|req_/);
  await expectUsable(page, "file");
});

test("a reason that several parts of a command share is said once", async () => {
  const effects = codingEffects({ env: {} });
  const { firewall } = await openTill({ effects });
  const effect = effects.find(({ type }) => type === "shell.run");
  const command =
    "terraform apply && kubectl rollout restart deploy/shop && curl https://shop.example/health";
  await governed(firewall, { tool: "Bash", effect }, () => {})({ command, cwd: "/srv/shop" });
  const page = await openConsole(firewall);
  await shows(
    page,
    "That is about the call itself and its parts infra.change and net.request on shop.example.",
  );
  expect((await page.getByRole("article").innerText()).match(/No rule allows this/g)).toHaveLength(1);
  expect(await region(page, "What it amounts to").innerText()).toMatch(/args\s+rollout\s+restart/);
  await expectUsable(page, "shell");
});

test("a new ledger's pages say that they are empty, and its first run waits for an owner", async () => {
  const rules = [{ name: "runs", effect: "sprag.run.promote", action: "ask" }];
  const { firewall } = await openTill({ policy: { rules } });
  const page = await openConsole(firewall);
  await link(page, "Proof").click();
  await shows(page, "No missions here.");
  await expectUsable(page, "proof-empty");
  await link(page, "Runs").click();
  await shows(page, "No runs yet.");
  await expectUsable(page, "runs-empty");

  const root = join(scratchFolder(), "state");
  const runs = await openRuns(firewall, { root, resources: { workspace: directory() } });
  await runs.execute(({ paths }) => writeFileSync(join(paths.workspace, "notes.md"), "Refunds\n"));
  await link(page, "Open it").click();
  await link(page, "See its diff").waitFor();
  await expectUsable(page, "promotion");
});

test("a day's screens pass axe and fit, on a phone with large text too", async () => {
  const effect = "payment.refund";
  const charge = effectOf(
    "card.charge",
    { card: z.string() },
    { describe: ({ card }) => `Charge the card ${card}` },
  );
  const book = effectOf("room.book", {});
  const policy = {
    admins: ["ana", "ben"],
    rules: [
      { name: "rooms", effect: [charge, book], action: "allow" },
      { name: "large", effect, action: "ask", message: "Refunds need a support lead.", expires: "4h" },
    ],
    breakers: [{ name: "gateway", effect, failures: 2, coolDown: "5m", per: "mission" }],
    states: { charged: { per: "mission", consumeWithin: "15m" } },
    steps: [
      { effect: charge, establishes: ["charged"], trustReply: true },
      { effect: book, consumes: ["charged"], requires: ["charged"] },
    ],
  };
  const { firewall, pay, ana, ben, till, clock } = await openTill({ policy, effects: [charge, book] });
  const mission = { mission: "ticket-4812" };
  await pay("7001", "15 USD", { mission: "ticket-4790" });
  await approve(ben, await pay("7002", "25 USD", { mission: "ticket-4791" }));
  await governed(firewall, { tool: "charge_card", effect: charge }, () => {})(
    { card: "visa-4242" },
    { mission: "trip-12" },
  );
  clock.advance(30 * HOUR);
  const lifted = await deny(ben, await pay("7003", "310 USD", mission), { reason: "Wait for the return." });
  await ana.lift(lifted.id);
  await deny(ana, await pay("7004", "700 USD", mission), {
    reason: "A chargeback is open.",
    cover: "target",
  });
  await ana.grant({
    effect,
    where: { "amount.minor": { max: 2000 }, "amount.currency": { equals: "USD" } },
    maxUses: 5,
    until: clock.now() + HOUR,
    ...mission,
  });
  await pay("7005", "12 USD", mission);
  const { behave } = till;
  till.behave = () => "Done.";
  await pay("7006", "18 USD", mission);
  till.behave = () => Promise.reject(new Error("\u001B[31mThe gateway timed out.\u001B[0m"));
  await pay("7007", "19.99 USD", mission);
  till.behave = behave;
  for (const [order, amount] of [
    ["7731", "240"],
    ["7790", "89.90"],
    ["7802", "1250"],
  ])
    await pay(order, `${amount} USD`, { mission: `ticket-${Number(order) - 2900}` });
  await pay("1", "9 USD", { scope: "outlet" });

  const page = await openConsole(firewall, { scopes: ["default", "outlet"] });
  await shows(page, "1 elsewhere");
  await button(page, "Approve").waitFor();
  await expectUsable(page, "request");
  for (const [name, label] of [
    ["grant", "Grant for a while…"],
    ["amend", "Amend…"],
    ["deny", "Deny…"],
  ]) {
    await button(page, label).click();
    if (name === "deny") await page.getByLabel("Also every").check();
    await expectUsable(page, name);
    await button(page, "Cancel").click();
  }
  await button(page, "Filters").click();
  await page
    .getByLabel(/^Choose/)
    .first()
    .check();
  await button(page, "Choose all").click();
  await expectUsable(page, "inbox", "list");
  await button(page, "Answer 3…").click();
  await button(page, "Approve all 3").waitFor();
  await expectUsable(page, "batch");

  await link(page, "Needs attention").click();
  await shows(region(page, "Left half done"), "Charge the card visa-4242");
  await shows(region(page, "Left half done"), "It left things “charged”");
  await shows(region(page, "Tools that keep failing"), "2 failures in a row");
  expect(await region(page, "Not as expected").getByRole("table").innerText()).toMatch(
    /refunded\s+\$18\.00\s+\$0\.00/,
  );
  const ranOut = region(page, "Ran out of time");
  expect(await ranOut.locator(".pill").allInnerTexts()).toEqual(
    expect.arrayContaining(["Expired", "Lapsed"]),
  );
  expect((await ranOut.getByRole("textbox").first().boundingBox()).width).toBeGreaterThan(400);
  await expectUsable(page, "attention");
  await ranOut.getByRole("textbox").first().fill("Refunded by hand.");
  await button(ranOut, "Mark as reviewed").first().click();
  await shows(page, "Your review is recorded.");
  expect(await firewall.attention()).toHaveLength(5);

  await link(page, "Proof").click();
  await link(page, /^ticket-4812/).click();
  await shows(
    region(page, "What the owner decided"),
    "ana let any payment.refund where amount is at most $20.00 run",
  );
  await shows(page.getByRole("list", { name: "Timeline" }), "Denied, then lifted");
  await expectUsable(page, "proof");
  await page.getByRole("searchbox").fill("77");
  await shows(page, "Waits in the inbox");
  await expectUsable(page, "search", "list");
}, 240_000);
