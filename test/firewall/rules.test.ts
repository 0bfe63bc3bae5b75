import { toToolResult, verifyReceipt } from "sprag";
import { describe, expect, test } from "vitest";
import { codes, deny, openShop } from "../support/shop.js";
import { all } from "../support/stores.js";

const args = { orderId: "A1", cents: 900 };
const rule = (action, options) => ({ name: action, effect: "payment.refund", action, ...options });
const under = async (policy) => (await openShop({ policy })).refundOrder(args);

test.each([
  [["allow"], "verified"],
  [["allow", "ask"], "pending"],
  [["ask", "allow"], "pending"],
  [["deny", "ask", "allow"], "blocked"],
  [["allow", "ask", "deny"], "blocked"],
])("with the rules %j a call is %s", async (actions, status) => {
  expect((await under({ default: "deny", rules: actions.map((action) => rule(action)) })).status).toBe(
    status,
  );
});

test.each([
  [undefined, "pending"],
  ["allow", "verified"],
  ["deny", "blocked"],
])("with no match and the default %s a call is %s", async (fallback, status) => {
  expect((await under({ default: fallback, rules: [rule("deny", { when: () => false })] })).status).toBe(
    status,
  );
});

test("every deny rule that matches gives a reason", async () => {
  const outcome = await under({
    rules: [
      rule("deny", { name: "a", message: "Refunds are off" }),
      rule("deny", { name: "b", effect: ["*.refund"] }),
    ],
  });
  expect(outcome.reasons).toMatchObject([
    { code: "rule", name: "a", message: "Refunds are off" },
    { code: "rule", name: "b" },
  ]);
  expect(toToolResult(outcome)).toMatchObject({ blocked_by: "a", next: "stop_and_ask" });
});

test("a rule sees the call, the state before and the clock, and cannot change them", async () => {
  let seen: unknown;
  const when = (input) => {
    seen = input;
    return [input, input.params, input.before, input.target, input.facts].every(Object.isFrozen);
  };
  const { refundOrder, clock } = await openShop({ policy: { rules: [rule("allow", { when })] } });
  expect((await refundOrder(args, { mission: "m", actor: "desk", facts: { tier: 2 } })).status).toBe(
    "verified",
  );
  expect(seen).toEqual({
    params: { order: "A1", cents: 900 },
    before: { paid: true, refundedCents: 0 },
    target: ["order/A1"],
    seen: [],
    blocked: [],
    actor: "desk",
    mission: "m",
    facts: { tier: 2 },
    tool: "refund_order",
    now: clock.now(),
  });
});

describe.each(["allow", "ask", "deny"])("a broken %s rule blocks, and is never skipped", (action) => {
  test.each([
    ["throws", () => null.paid, "it threw"],
    ["is async", async () => false, "returned a promise"],
    ["is async and rejects", () => Promise.reject(new Error("x")), "returned a promise"],
    ["returns nothing", () => {}, "returned undefined"],
    ["returns a number", () => 1, "returned 1"],
  ])("when it %s", async (_, when, message) => {
    const outcome = await under({
      default: "allow",
      rules: [rule("allow", { name: "fine" }), rule(action, { when })],
    });
    expect(outcome).toMatchObject({
      status: "blocked",
      reasons: [{ code: "rule_error", name: action, message: expect.stringContaining(message) }],
    });
  });
});

describe("observe mode", () => {
  test.each([
    ["rule", { rules: [rule("deny")] }],
    ["rule", { rules: [rule("ask")] }],
    ["default", {}],
    ["rule_error", { rules: [rule("allow", { when: () => 1 })] }],
    ["limit", { default: "allow", limits: [{ name: "none", effect: "*", max: 0 }] }],
  ])("runs what the policy would have stopped (%s), and records that", async (code, policy) => {
    const { refundOrder, firewall, ana } = await openShop({ policy: { ...policy, mode: "observe" } });
    const outcome = await refundOrder(args);
    expect(outcome).toMatchObject({ status: "verified", wouldHaveStopped: [{ code }] });
    expect((await all(firewall.history()))[0]).toMatchObject({
      type: "claimed",
      wouldHaveStopped: [{ code }],
    });
    expect((await verifyReceipt(outcome.receipt, { keys: await firewall.publicKeys() })).authority).toEqual({
      kind: "observe",
    });
    expect(await ana.pending()).toEqual([]);
  });

  test("leaves no mark on what the policy allows", async () => {
    expect(await under({ mode: "observe", rules: [rule("allow")] })).not.toHaveProperty("wouldHaveStopped");
  });

  test("still holds near misses, at-most-once and bad input", async () => {
    const desk = await openShop();
    await deny(desk.ana, await desk.refundOrder({ orderId: "B2", cents: 9000 }));
    const { refundOrder } = await desk.worker({ policy: { mode: "observe" } });
    expect(codes(await refundOrder({ orderId: "B2", cents: 8999 }))).toContain("near_miss");
    expect(codes(await refundOrder({ orderId: "A1", cents: -1 }))).toEqual(["invalid_effect"]);
    await refundOrder(args);
    expect((await refundOrder(args)).replayed).toBe(true);
    expect(desk.shop.calls).toBe(1);
  });
});

test("when the read fails, a deny rule that needs no state still speaks, and one that does stays silent", async () => {
  const rules = [
    rule("deny", { name: "never", when: ({ params }) => params.order === "A1" }),
    rule("deny", { name: "absent", when: ({ before }) => before === null }),
  ];
  const { refundOrder, shop } = await openShop({ policy: { rules } });
  shop.onRead = () => Promise.reject(new Error("503"));
  expect((await refundOrder(args)).reasons).toMatchObject([{ code: "rule", name: "never" }]);
  expect(codes(await refundOrder({ ...args, orderId: "B2" }))).toEqual(["read_failed"]);
});

test("a context's getters are read", async () => {
  class Session {
    get actor() {
      return "intern";
    }
  }
  const { refundOrder } = await openShop({
    policy: { default: "allow", rules: [rule("deny", { when: ({ actor }) => actor === "intern" })] },
  });
  expect(codes(await refundOrder(args, new Session()))).toEqual(["rule"]);
});

test("a deny rule that takes its input for the params blocks, and says what to write", async () => {
  const outcome = await under({ default: "allow", rules: [rule("deny", { when: (p) => p.cents > 5000 })] });
  expect(outcome.reasons).toMatchObject([
    { code: "rule_error", message: expect.stringContaining("params.cents") },
  ]);
});
