import { existsSync } from "node:fs";
import { join } from "node:path";
import { authorize, commit, defineEffect, evaluate, governed, openFirewall, toToolResult } from "sprag";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { codes, openShop } from "../support/shop.js";
import { all, open, scratchFolder } from "../support/stores.js";

const valid = { orderId: "A1", cents: 900 };
const nested = (levels) => (levels === 0 ? 1 : { in: nested(levels - 1) });
const cycle = { ...valid, note: {} };
cycle.note.parent = cycle;
const doubled = (levels) => Array.from({ length: levels }).reduce((inner) => [inner, inner], 1);

describe("bad arguments are blocked by name, and the tool never runs", () => {
  test.each([
    ["the wrong type", { ...valid, cents: "900" }, "cents"],
    ["a missing field", { cents: 900 }, "order"],
    ["NaN", { ...valid, cents: Number.NaN }, "cents"],
    ["Infinity outside the effect", { ...valid, tips: [1, Number.POSITIVE_INFINITY] }, "tips[1]"],
    ["a cycle", cycle, "note.parent"],
    [
      "a __proto__ key",
      JSON.parse('{"orderId":"A1","cents":900,"note":{"__proto__":{"admin":true}}}'),
      "note.__proto__",
    ],
    ["a lone surrogate", { ...valid, orderId: "A\ud800" }, "orderId"],
    ["a lone surrogate in a key", { ...valid, "k\udc00": 1 }, "k\ufffd"],
    ["more than 4 MiB", { ...valid, note: "x".repeat(4 * 2 ** 20) }, "note"],
    ["more than 4 MiB once encoded", { ...valid, note: "€".repeat(1.5 * 2 ** 20) }, "note"],
    ["more than 4 MiB once expanded", { ...valid, note: doubled(50) }, expect.stringMatching(/^note\[/)],
    ["more than 64 levels", { ...valid, in: nested(64) }, Array(64).fill("in").join(".")],
    ["a date", { ...valid, at: new Date() }, "at"],
    ["a map", { ...valid, by: new Map() }, "by"],
    ["a bigint", { ...valid, cents: 900n }, "cents"],
    ["a hole in a list", { ...valid, list: Array(2) }, "list[0]"],
    ["nothing at all", undefined, ""],
  ])("%s", async (_, args, field) => {
    const { refundOrder, shop, firewall, ana } = await openShop();
    const outcome = await refundOrder(args);
    expect(outcome).toMatchObject({
      status: "blocked",
      decision: "REJECT",
      reasons: [{ code: "invalid_effect", field }],
    });
    expect(toToolResult(outcome).message).toContain(outcome.reasons[0].field);
    expect(shop.calls).toBe(0);
    expect(await ana.pending()).toEqual([]);
    expect(await all(firewall.history())).toMatchObject([{ type: "blocked", tool: "refund_order" }]);
  });
});

test.each([
  ["64 levels", { in: nested(63) }],
  ["just under 4 MiB", { note: "x".repeat(4 * 2 ** 20 - 100) }],
  ["an undefined property", { note: undefined }],
  ["NUL, quotes and SQL", { orderId: "A\0'); drop table events; --\u202e" }],
  ["a very long target", { orderId: "é".repeat(8000) }],
  ["a key named constructor", { constructor: { prototype: 1 } }],
])("arguments with %s run, and replay", async (_, extra) => {
  const { refundOrder } = await openShop();
  const context = { key: "\0".repeat(3000), mission: "tícket '7'" };
  expect((await refundOrder({ ...valid, ...extra }, context)).status).toBe("verified");
  expect((await refundOrder({ ...valid, ...extra }, context)).replayed).toBe(true);
});

test("an effect that is not declared is blocked, and a look-alike is judged by the declared definition", async () => {
  const { firewall, refundOrder, ana } = await openShop();
  const params = z.object({ order: z.string(), cents: z.number() });
  const run = (effect) =>
    governed(firewall, { tool: "other", effect }, () => expect.unreachable())({ order: "A1", cents: 1 });
  expect((await run(defineEffect({ type: "payment.other", params }))).reasons[0].message).toContain(
    "not declared",
  );

  const { request } = await refundOrder({ ...valid, cents: 9000 });
  await ana.deny(request.id, { digest: request.digest, reason: "No.", cover: "target" });
  expect(codes(await run(defineEffect({ type: "payment.refund", params })))).toEqual(["denied"]);
  expect(codes(await run(async () => ({})))).toEqual(["invalid_effect"]);
});

test.each([
  [{ misson: "m" }, 'Did you mean "mission"'],
  [{ scope: "" }, "scope"],
  [{ mission: 7 }, "mission"],
  [{ actor: "a\nb" }, "actor"],
  [{ facts: { at: new Date() } }, "at is a Date"],
  [{ waitMs: Number.NaN }, "waitMs"],
  ["ticket-7", "needs an object"],
  [Promise.resolve({ scope: "acme" }), "is a promise"],
])("the context %o is misuse", async (context, message) => {
  const { refundOrder, shop } = await openShop();
  await expect(refundOrder(valid, context)).rejects.toMatchObject({
    code: "invalid_context",
    message: expect.stringContaining(message),
  });
  expect(shop.calls).toBe(0);
});

describe("openFirewall names a mistake, and creates no file", () => {
  const refund = defineEffect({ type: "payment.refund", params: z.object({}) });
  const stranger = defineEffect({ type: "mail.send", params: z.object({}) });
  const rule = { name: "r", effect: refund, action: "deny" };
  const limit = { name: "l", effect: refund, max: 1 };

  test.each([
    [
      { policy: { rules: [{ ...rule, effect: "payment.refnud" }] } },
      'policy.rules[0].effect names the unknown effect "payment.refnud". Did you mean "payment.refund"?',
    ],
    [{ policy: { rules: [{ ...rule, effect: [refund, stranger] }] } }, '"mail.send"'],
    [{ policy: { limits: [{ ...limit, effect: "paymnet.*" }] } }, '"paymnet.*"'],
    [
      { policy: { rules: [{ ...rule, wehn: () => false }] } },
      'policy.rules[0] has an unknown key "wehn". Did you mean "when"?',
    ],
    [{ policy: { limts: [] } }, '"limts"'],
    [{ policy: { rules: [{ ...rule, action: "block" }] } }, "policy.rules[0].action must be one of"],
    [{ policy: { rules: [{ ...rule, when: "params.cents > 5" }] } }, "when must be a function"],
    [{ policy: { rules: [rule, rule] } }, 'repeats the name "r"'],
    [{ policy: { limits: [{ ...limit, window: "1 day" }] } }, "window must be a duration"],
    [{ policy: { limits: [{ ...limit, max: 1.5 }] } }, "max must be a whole number"],
    [{ policy: { version: "2" } }, "policy.version"],
    [{ policy: Promise.resolve({}) }, "policy is a promise"],
    [{ policy: null }, "policy must be an object"],
    [{ polciy: {} }, 'Did you mean "policy"'],
    [{ leaseMs: 0 }, "leaseMs"],
    [{ store: "" }, "store must be"],
    [{ signingKey: { kty: "RSA" } }, "Ed25519"],
    [{ effects: [refund({})] }, "effects[0]"],
    [{ effects: [refund, defineEffect({ type: "payment.refund", params: z.object({}) })] }, "Two effects"],
    [
      { effects: [defineEffect({ type: "a", params: z.object({ pin: z.string() }), secret: ["pin"] })] },
      "secretKey",
    ],
  ])("%#", async (options, message) => {
    const store = join(scratchFolder(), "sprag.db");
    await expect(openFirewall({ store, effects: [refund], ...options })).rejects.toMatchObject({
      name: "SpragError",
      message: expect.stringContaining(message),
    });
    expect(existsSync(store)).toBe(false);
  });
});

test("ledgerId refuses any other ledger", async () => {
  const [{ firewall, worker }, other] = [await openShop(), await open()];
  expect((await worker({ ledgerId: firewall.ledgerId })).firewall.ledgerId).toBe(firewall.ledgerId);
  await expect(worker({ ledgerId: other.ledgerId })).rejects.toMatchObject({ code: "wrong_ledger" });
});

test("misuse of the API throws before anything is claimed", async () => {
  const { firewall, refund } = await openShop();
  const call = { effect: refund({ order: "A1", cents: 1 }), tool: "t", args: {} };
  await expect(commit(firewall, { call })).rejects.toThrow("needs the function");
  await expect(evaluate(firewall, { ...call, contxt: {} })).rejects.toThrow('Did you mean "context"');
  await expect(evaluate(firewall, call, Promise.resolve({}))).rejects.toThrow("is a promise");
  await expect(commit(firewall, { call }, async function* () {})).rejects.toThrow("not a generator");
  expect(() => governed(firewall, { tool: "t", effect: refund }, function* () {})).toThrow("not a generator");
  expect(() => governed(Promise.resolve(firewall), { tool: "t", effect: refund }, () => {})).toThrow(
    "Await openFirewall",
  );
  expect(() => governed(firewall, { tool: "t", effect: refund, clasify: () => "ok" }, () => {})).toThrow(
    '"classify"',
  );
  expect(await all(firewall.history())).toEqual([]);
});

describe("a first-day mistake is named", () => {
  test("when an await is missing", async () => {
    const { firewall, refund, refundOrder } = await openShop();
    const evaluation = evaluate(firewall, refund({ order: "A1", cents: 900 }));
    await expect(authorize(firewall, evaluation)).rejects.toThrow("Await evaluate first");
    const authorization = authorize(firewall, await evaluation);
    await expect(commit(firewall, authorization, () => {})).rejects.toThrow("Await authorize first");
    const outcome = refundOrder(valid);
    expect(() => toToolResult(outcome)).toThrow("Await the tool's call");
    await Promise.all([authorization, outcome]);
  });
});
