import { readdirSync } from "node:fs";
import { join } from "node:path";
import { defineEffect, generateSigningKey, governed, owner } from "sprag";
import { manualClock, memoryFirewall, scriptedOwner } from "sprag/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { scratchFolder } from "../support/stores.js";

const pay = defineEffect({
  type: "payment.send",
  params: z.object({ to: z.string(), cents: z.number(), pin: z.string().optional() }),
  target: ({ to }) => `account/${to}`,
  secret: ["pin"],
});

async function openBank(script, options = {}) {
  const clock = manualClock();
  const firewall = await memoryFirewall({ effects: [pay], now: clock.now, ...options });
  onTestFinished(() => firewall.close());
  const paid = [];
  const tool = governed(firewall, { tool: "pay", effect: pay }, ({ cents }) => paid.push(cents));
  const send = (to, cents) => tool({ to, cents });
  return { clock, firewall, paid, send, ana: scriptedOwner(owner(firewall, "ana"), script) };
}

test("a list answers requests in turn, and its denials are real", async () => {
  const { ana, send, paid } = await openBank([
    "approve",
    "ignore",
    "deny",
    { deny: "Closed.", cover: "target" },
  ]);
  expect((await ana.attend(() => send("a", 1))).status).toBe("unverified");
  expect((await ana.attend(() => send("b", 2))).status).toBe("pending");
  expect((await ana.attend(() => send("c", 3))).status).toBe("blocked");
  expect(() => ana.assertDone()).toThrow('rest of the script: [{"deny":"Closed."');
  await ana.attend(() => send("d", 4));
  expect((await ana.attend(() => send("d", 5))).reasons[0].message).toContain("Closed.");
  ana.assertDone();
  expect(paid).toEqual([1]);
  expect(ana.asked.map(({ effect }) => effect.params.cents)).toEqual([1, 2, 3, 4]);
});

test("a request that the script did not expect fails the test, and says what was asked", async () => {
  const { ana, send, paid } = await openBank([]);
  await expect(ana.attend(() => send("a", 7))).rejects.toThrow(
    /no answer for request 1, payment.send .*"cents":7/,
  );
  expect(paid).toEqual([]);
});

test("a function chooses, and is shown each request once", async () => {
  const { ana, send } = await openBank(async ({ effect }) =>
    effect.params.cents < 5 ? "approve" : "ignore",
  );
  await send("a", 1);
  await send("b", 9);
  expect(await ana.answerPending()).toHaveLength(2);
  expect(await ana.answerPending()).toEqual([]);
  expect([(await send("a", 1)).status, (await send("b", 9)).status]).toEqual(["unverified", "pending"]);
});

test("calls that meet on one request use one answer", async () => {
  const { ana, send, paid } = await openBank(["approve"]);
  const outcomes = await Promise.all([1, 1].map((cents) => ana.attend(() => send("a", cents))));
  expect(outcomes.map(({ status }) => status)).toEqual(["unverified", "unverified"]);
  expect(paid).toEqual([1]);
});

test("two scripted owners make a quorum", async () => {
  const policy = { rules: [{ name: "two", effect: pay, action: "ask", quorum: 2 }] };
  const { ana, firewall, send } = await openBank(["approve"], { policy });
  const bo = scriptedOwner(owner(firewall, "bo"), ["approve"]);
  expect((await ana.attend(() => send("a", 1))).status).toBe("pending");
  expect((await bo.attend(() => send("a", 1))).status).toBe("unverified");
});

test("the clock rolls a limit's window, and ends an approval", async () => {
  const policy = { approvalTtl: "1h", limits: [{ name: "daily", effect: pay, max: 1, window: "1d" }] };
  const { ana, clock, send } = await openBank(() => "approve", { policy });
  await ana.attend(() => send("a", 1));
  const { retryAt } = (await send("b", 1)).reasons[0];
  clock.advanceTo(retryAt - 1);
  expect((await send("b", 1)).status).toBe("blocked");
  clock.advance(1);
  await send("b", 1);
  await ana.answerPending();
  clock.advance("61m");
  expect((await send("b", 1)).status).toBe("pending");
  expect((await ana.attend(() => send("b", 1))).status).toBe("unverified");
});

test("production's options touch no store, and no two firewalls share a ledger", async () => {
  const folder = scratchFolder();
  const options = { store: join(folder, "sprag.db"), ledgerId: "led_production" };
  const [one, two] = [await openBank([], options), await openBank([], options)];
  await one.send("a", 1);
  expect(await two.ana.answerPending()).toEqual([]);
  expect(readdirSync(folder)).toEqual([]);
});

test("production's key signs no receipt of a test", async () => {
  const signingKey = generateSigningKey();
  const { firewall } = await openBank([], { signingKey });
  expect((await firewall.publicKeys()).keys.map(({ x }) => x === signingKey.x)).toEqual([false]);
});

test("it works under a runner's fake timers", async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const { ana, send } = await openBank(["approve"]);
  expect((await ana.attend(() => send("a", 1))).status).toBe("unverified");
});

test("mistakes are named", async () => {
  const { ana, clock, firewall, send } = await openBank(() => undefined);
  expect(() => manualClock("2027-01-04T08:00")).toThrow("with a zone");
  expect(manualClock(new Date(5)).now()).toBe(5);
  for (const by of [-1, "soon", 0.5, undefined]) expect(() => clock.advance(by)).toThrow("advance needs");
  expect(() => clock.advanceTo(0)).toThrow("never goes back");
  expect(() => clock.advanceTo(undefined)).toThrow("advanceTo needs");
  expect(() => scriptedOwner(firewall, [])).toThrow('owner(firewall, "ana")');
  expect(() => scriptedOwner(owner(firewall, "bo"), "approve")).toThrow("A script is a list");
  expect(() => scriptedOwner(owner(firewall, "bo"), ["allow"])).toThrow('and not "allow"');
  await expect(ana.attend(await send("a", 1))).rejects.toThrow("needs a function");
  await expect(ana.attend(() => send("a", 1))).rejects.toThrow("and not undefined");
  await expect(memoryFirewall(Promise.resolve({}))).rejects.toThrow("await that first");
});

test("named owners decline, amend and make a quorum, and the wrong one is refused", async () => {
  const rules = [{ name: "two", effect: pay, action: "ask", approvers: ["ana", "bob"], quorum: 2 }];
  const { firewall, send, paid } = await openBank([], { policy: { admins: ["lena"], rules } });
  const owners = Object.fromEntries(["carl", "ana", "bob"].map((name) => [name, owner(firewall, name)]));
  const desk = scriptedOwner(owners, [
    { decline: "Not this account." },
    { as: ["ana", "bob"], amend: { cents: 40 } },
    { as: ["ana", "bob"], approve: true },
    "approve",
  ]);
  expect((await desk.attend(() => send("a", 1))).request.reasons).toContainEqual(
    expect.objectContaining({ message: "carl has declined this before: Not this account." }),
  );
  expect(await desk.attend(() => send("b", 90))).toMatchObject({
    next: "call_with",
    suggested: { cents: 40 },
  });
  await send("b", 40);
  await desk.attend(() => send("c", 3));
  await expect(desk.attend(() => send("d", 4))).rejects.toMatchObject({ code: "not_an_approver" });
  expect(paid).toEqual([40, 3]);
  expect(() => scriptedOwner(owners, [{ as: "eve", approve: true }])).toThrow('answers as "eve"');
  expect(() => scriptedOwner(owners, [{ approve: true, deny: "No." }])).toThrow("An answer is");
});
