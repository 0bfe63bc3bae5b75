import { defineEffect, field } from "sprag";
import { expect, test } from "vitest";
import { z } from "zod";
import { z as z3 } from "zod/v3";

const params = z.object({ to: z.string(), items: z.array(z.object({ sku: z.string() })).default([]) });

test("the fingerprint depends on the type and the parsed params alone", () => {
  const [send, other] = ["mail.send", "mail.draft"].map((type) => defineEffect({ type, params }));
  expect(send({ to: "a" }).fingerprint).toBe(send({ items: [], to: "a" }).fingerprint);
  expect(
    new Set([send({ to: "a" }), send({ to: "b" }), other({ to: "a" })].map(({ fingerprint }) => fingerprint))
      .size,
  ).toBe(3);
});

test("params are parsed once, and the effect is frozen JSON", () => {
  let parses = 0;
  const pay = defineEffect({
    type: "pay",
    params: z.object({ amount: z.number().transform((dollars) => ++parses && dollars * 100) }),
    target: () => ["b", "a", "b"],
  });
  const effect = pay({ amount: 5 });
  expect(effect).toMatchObject({ params: { amount: 500 }, targets: ["a", "b"] });
  expect(parses).toBe(1);
  expect([effect, effect.params, effect.targets].every(Object.isFrozen)).toBe(true);
  expect(JSON.parse(JSON.stringify(effect))).toEqual(effect);
});

test.each([
  [params, { to: "a", bcc: "eve" }, "bcc"],
  [params, { to: "a", items: [{ sku: "x" }, { sku: "y", price: 0 }] }, "items[1].price"],
  [
    z.object({ all: field.set(z.object({ a: z.number() })) }),
    { all: [{ a: 2, extra: 1 }, { a: 1 }] },
    "all[0].extra",
  ],
  [z.object({ at: z.coerce.date() }), { at: "2027-01-04" }, "at"],
  [z.object({ to: z.string().refine(async () => true) }), { to: "a" }, ""],
  [z.string(), "text", ""],
])("what parsing would drop, or cannot give as JSON at once, is refused: %#", (schema, input, name) => {
  expect(defineEffect({ type: "t", params: schema })(input).problems).toMatchObject([{ field: name }]);
});

test.each([() => undefined, () => "", () => [1], () => null.id])(
  "a target that is no name is refused: %s",
  (target) => {
    expect(defineEffect({ type: "t", params, target })({ to: "a" }).problems).toHaveLength(1);
  },
);

test("any Standard Schema will do", () => {
  const validate = (value) =>
    value.n > 0 ? { value } : { issues: [{ message: "must be positive", path: [{ key: "n" }] }] };
  const count = defineEffect({
    type: "count",
    params: { "~standard": { version: 1, vendor: "own", validate } },
  });
  expect(count({ n: 1 }).params).toEqual({ n: 1 });
  expect(count({ n: 0 }).problems).toEqual([{ field: "n", message: "n: must be positive" }]);
});

test.each([
  [{ type: "mail.*" }, "needs a type"],
  [{ params: { to: z.string() } }, "Standard Schema"],
  [{ params: z.object({ to: field.email }) }, 'a function for its param "to"'],
  [{ params: z3.object({ to: field.email() }) }, 'Import z from "zod/v4"'],
  [{ expects: () => ({}) }, 'Did you mean "expect"'],
  [{ expect: () => ({}) }, "has expect but no read"],
  [{ target: "mail" }, "target to be a function"],
  [{ idempotent: true }, "{ forMs }"],
  [{ onRepeat: "again" }, "onRepeat"],
  [{ params: z.union([params, z.object({ pin: z.string() })]), secret: ["pin", "pn"] }, '"pn"'],
  [{ params: z.record(z.string(), z.string()), secret: ["auth.pin"] }, "top-level"],
  [{ secret: ["too"] }, '"too", which is not one of its params'],
])("the definition %o is refused", (options, message) => {
  expect(() => defineEffect({ type: "mail.send", params, ...options })).toThrow(message);
});

test.each([
  [() => field.path(), "needs { base }"],
  [() => field.set(), "schema of an item"],
  [() => field.set(z3.string()), "zod 4 schema"],
  [() => field.alias(), "needs a table"],
  [() => field.alias({ prod: 1 }), "needs a table"],
  [() => field.money("USD"), "currency"],
  [() => field.money({ currency: "dollars" }), "three-letter code"],
  [() => field.money({ curency: "USD" }), 'Did you mean "currency"'],
])("a field that is declared wrongly is refused at once: %s", (declare, message) => {
  expect(declare).toThrow(message);
});

test("a zod 3 schema works, and a call with no params says what to pass", () => {
  const send = defineEffect({ type: "mail.send", params: z3.object({ to: z3.string() }) });
  expect(send({ to: "a" }).params).toEqual({ to: "a" });
  expect(send().problems[0].message).toContain("{} for none");
});
