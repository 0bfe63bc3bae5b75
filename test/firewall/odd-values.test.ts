// What a tool or a read gives back is kept as well as it can be.
import fc from "fast-check";
import { defineEffect, governed, toToolResult } from "sprag";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { codes, openShop } from "../support/shop.js";
import { open } from "../support/stores.js";

const args = { orderId: "A1", cents: 900 };

class Account {
  #frozen = true;
  get frozen() {
    return this.#frozen;
  }
}

const circular = { name: "loop" };
circular.self = circular;
const throwing = {
  get broken() {
    throw new Error("No access.");
  },
};
const deep = Array.from({ length: 5000 }).reduce((inside) => [inside], []);
const revoked = Proxy.revocable({}, {});
revoked.revoke();

test.each([
  ["a bigint", 2n ** 64n, "18446744073709551616"],
  ["NaN", Number.NaN, "NaN"],
  ["half a surrogate pair", "a\ud83d", "a\ufffd"],
  ["an Error", new RangeError("declined"), { name: "RangeError", message: "declined" }],
  ["a getter", new Account(), { frozen: true }],
  ["a Map", new Map([["a", new Set([1])]]), { a: [1] }],
  ["a Date", new Date(0), "1970-01-01T00:00:00.000Z"],
  ["a cycle", circular, { name: "loop", self: "[circular]" }],
  ["a getter that throws", throwing, { broken: "[unreadable: No access.]" }],
  ["over 4 MiB", "x".repeat(5 * 2 ** 20), "[too large]"],
])("a result with %s keeps its other fields, and that one in a stated form", async (_, odd, form) => {
  const { refundOrder, shop } = await openShop();
  const result = { id: "re_1", odd, last: true };
  shop.behave = ({ params }) => shop.apply(params) && result;
  const first = await refundOrder(args);
  expect(first.status).toBe("verified");
  expect(first.result === result).toBe(true);
  const kept = { id: "re_1", odd: form, last: true };
  expect(toToolResult(first).result).toEqual(kept);
  const replay = await refundOrder(args);
  expect(replay.result).toEqual(kept);
  const isLost = JSON.stringify(form).includes('"[');
  expect(replay.warnings ?? []).toEqual(isLost ? [expect.stringContaining("stored in part")] : []);
});

test("any value as a result and as a state settles, and keeps the fields beside it", async () => {
  const unusual = [new Account(), circular, throwing, deep, revoked.proxy, Symbol("s"), () => 1, /x/, "\0"];
  const anything = fc.anything({
    withBigInt: true,
    withBoxedValues: true,
    withDate: true,
    withMap: true,
    withNullPrototype: true,
    withObjectString: true,
    withSet: true,
    withSparseArray: true,
    withTypedArray: true,
    stringUnit: fc.constantFrom("a", "\ud83d", "\udc00", "\0", "__proto__", "toJSON", "then"),
    maxDepth: 3,
  });
  const odd = fc.oneof(
    anything,
    fc.array(
      fc.oneof(
        anything,
        fc.nat(unusual.length - 1).map((at) => [unusual[at]]),
      ),
      { maxLength: 3 },
    ),
  );
  let world = {};
  const effect = defineEffect({
    type: "job.run",
    params: z.object({ n: z.number() }),
    read: () => ({ ...world }),
    expect: () => ({ done: true }),
  });
  const firewall = await open({ effects: [effect], policy: { default: "allow" } });
  const run = governed(firewall, { tool: "run", effect }, ({ n }) => {
    world.done = true;
    return { n, odd: world.odd, last: true };
  });
  let n = 0;
  await fc.assert(
    fc.asyncProperty(odd, async (value) => {
      world = { odd: value, done: false };
      const { status } = await run({ n: ++n });
      const { replayed, result } = await run({ n });
      expect([status, replayed, result.n, result.last]).toEqual(["verified", true, n, true]);
    }),
    { seed: 15, numRuns: 200 },
  );
});

describe("a rule never sees a field of a state silently missing", () => {
  const hidden = Object.defineProperty({}, "frozen", { value: true });
  const leftOut = { frozen: true, toJSON: () => ({}) };
  const unreadable = {
    get frozen() {
      throw new Error("No access.");
    },
  };

  test.each([
    ["a getter", new Account(), "rule"],
    ["a field that is not enumerable", hidden, "rule_error"],
    ["a field that toJSON leaves out", leftOut, "rule_error"],
    ["a getter that throws", unreadable, "rule_error"],
    ["a field of a list", Object.assign([1, 2], { frozen: true }), "rule_error"],
  ])("%s", async (_, account, code) => {
    const rule = {
      name: "frozen",
      effect: "*",
      action: "deny",
      when: ({ before }) => before.account.frozen === true,
    };
    const { refundOrder, shop } = await openShop({
      effect: { read: () => ({ account, refundedCents: 0 }) },
      policy: { default: "allow", rules: [rule] },
    });
    expect(codes(await refundOrder(args))).toEqual([code]);
    expect(shop.calls).toBe(0);
  });
});

test("a rule cannot take a buffer for an empty one", async () => {
  const rule = { name: "full", effect: "*", action: "deny", when: ({ before }) => before.data.length > 0 };
  const effect = { read: () => ({ data: Buffer.from("x"), refundedCents: 0 }) };
  const { refundOrder } = await openShop({ effect, policy: { default: "allow", rules: [rule] } });
  expect(codes(await refundOrder(args))).toEqual(["rule_error"]);
});

describe("a cost with a fraction", () => {
  test.each([
    [0.57 * 100, 57],
    [1.1 * 100, 110],
    [56.2, 57],
  ])("%d counts as %d, as an amount and as what was spent", async (cost, counted) => {
    const limit = { name: "budget", effect: "*", max: 200 };
    for (const spends of [false, true]) {
      const { refundOrder, shop } = await openShop({
        policy: {
          default: "allow",
          limits: [{ ...limit, amount: ({ params }) => (params.cents > 900 ? 200 : spends ? 0 : cost) }],
        },
      });
      shop.behave = (attempt) => {
        if (spends) attempt.spend({ budget: cost });
        return shop.apply(attempt.params);
      };
      expect((await refundOrder(args)).status).toBe("verified");
      expect((await refundOrder({ ...args, cents: 901 })).reasons).toMatchObject([
        { remaining: 200 - counted },
      ]);
    }
  });
});
