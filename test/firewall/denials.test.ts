import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { defineEffect, field, governed, owner, toToolResult } from "sprag";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { approve, codes, deny, HOUR, openShop } from "../support/shop.js";
import { open, scratchFolder } from "../support/stores.js";

const large = { orderId: "A1", cents: 9000 };
const shell = defineEffect({
  type: "shell.run",
  params: z.object({ command: z.string() }),
  opaque: true,
  onRepeat: "run",
});
const toolFor = (firewall, effect) => governed(firewall, { tool: effect.type, effect }, () => "done");

async function withDenial(options, shopOptions) {
  const desk = await openShop(shopOptions);
  const pending = await desk.refundOrder(large);
  return { ...desk, pending, denial: await deny(desk.ana, pending, options) };
}

describe("a no holds", () => {
  test("when the model asks again: it is told why, told to stop, and nobody is asked", async () => {
    const { refundOrder, ana, denial } = await withDenial({ reason: "Offer 40 dollars at most." });
    for (const attempts of [1, 2, 3]) {
      const outcome = await refundOrder(large, { key: `call-${attempts}` });
      expect(outcome).toMatchObject({
        decision: "REJECT",
        reasons: [{ code: "denied", denialId: denial.id }],
      });
      expect(toToolResult(outcome)).toMatchObject({
        blocked_by: "denial",
        next: "stop_and_ask",
        attempts,
        message: expect.stringContaining("Offer 40 dollars at most."),
      });
    }
    expect(await ana.pending()).toEqual([]);
  });

  test("through another tool and actor, a restart, an allow rule, a later grant and observe mode", async () => {
    const { worker, ana, clock, shop } = await withDenial();
    await ana.grant({ effect: "*", maxUses: 5, until: clock.now() + HOUR });
    for (const policy of [{ default: "allow" }, { mode: "observe" }]) {
      const { issueCredit } = await worker({ policy });
      expect(codes(await issueCredit({ ref: "A1", dollars: 90 }, { actor: "subagent" }))).toEqual(["denied"]);
    }
    expect(shop.calls).toBe(0);
  });

  test("even when the target cannot be read", async () => {
    const { refundOrder, shop } = await withDenial();
    shop.onRead = () => Promise.reject(new Error("down"));
    expect(codes(await refundOrder(large))).toEqual(["denied"]);
  });

  test.each([
    [false, "pending"],
    [true, "blocked"],
  ])(
    "with everywhere %s, another mission is %s, and another scope is never affected",
    async (everywhere, status) => {
      const { refundOrder } = await withDenial({ everywhere });
      expect((await refundOrder(large, { mission: "other" })).status).toBe(status);
      expect(codes(await refundOrder(large, { scope: "other" }))).toEqual(["default"]);
    },
  );

  test("until it is lifted, and the approval that it voided stays void", async () => {
    const { refundOrder, ana, shop } = await openShop();
    const [first, second] = [await refundOrder(large), await refundOrder({ ...large, cents: 8000 })];
    await approve(ana, first);
    await approve(ana, second);
    const denial = await deny(ana, first, { cover: "target" });
    await expect(approve(ana, first)).rejects.toMatchObject({ code: "request_closed" });
    expect(await ana.denials()).toEqual([denial]);
    await ana.lift(denial.id);
    expect(await ana.denials()).toEqual([]);
    expect(codes(await refundOrder(large))).toEqual(["default"]);
    expect(codes(await refundOrder({ ...large, cents: 8000 }))).toEqual(["default"]);
    expect((await refundOrder({ ...large, cents: 1 })).status).toBe("verified");
    expect(shop.calls).toBe(1);
  });

  test("when the request was reworded after the owner saw it, but not on a digest that it never had", async () => {
    const { refundOrder, issueCredit, ana } = await openShop();
    const seen = await refundOrder(large);
    await issueCredit({ ref: "A1", dollars: 90 });
    await expect(deny(ana, seen, { digest: "0".repeat(64) })).rejects.toMatchObject({
      code: "digest_mismatch",
    });
    await deny(ana, seen);
    expect(codes(await issueCredit({ ref: "A1", dollars: 90 }))).toEqual(["denied"]);
  });

  test("once, when it is given twice", async () => {
    const { ana, pending, denial, refundOrder } = await withDenial();
    expect(await deny(ana, pending)).toEqual(denial);
    await deny(ana, pending, { everywhere: true });
    expect((await refundOrder({ ...large, cents: 1 })).status).toBe("pending");
  });
});

describe("a near miss needs an owner", () => {
  test("one cent lower, and in two halves that a rule allows", async () => {
    const { refundOrder, denial, ana, shop } = await withDenial();
    for (const cents of [8999, 4500]) {
      const { request } = await refundOrder({ ...large, cents });
      expect(request.reasons).toContainEqual(
        expect.objectContaining({ code: "near_miss", denialId: denial.id }),
      );
    }
    expect(shop.calls).toBe(0);
    await approve(ana, await refundOrder({ ...large, cents: 4500 }));
    expect((await refundOrder({ ...large, cents: 4500 })).status).toBe("verified");
    expect(codes(await refundOrder(large))).toEqual(["denied"]);
    expect((await refundOrder({ orderId: "B2", cents: 4500 })).status).toBe("verified");
  });

  test("by type, for an effect with no target", async () => {
    const { refundOrder } = await withDenial({}, { effect: { target: undefined } });
    expect(codes(await refundOrder({ orderId: "B2", cents: 1 }))).toEqual(["near_miss"]);
  });

  test("although an older grant allows it, while a newer grant is the owner's word", async () => {
    const { refundOrder, ana, clock } = await openShop();
    const terms = { effect: "*", where: { cents: { max: 8999 } }, maxUses: 9, until: clock.now() + HOUR };
    await ana.grant(terms);
    await deny(ana, await refundOrder(large));
    expect((await refundOrder({ ...large, cents: 8000 })).status).toBe("pending");
    await ana.grant(terms);
    expect((await refundOrder({ ...large, cents: 8000 })).status).toBe("verified");
  });

  test("until two denials stand on the target, after which nobody is asked", async () => {
    const { refundOrder, ana } = await withDenial();
    const second = await deny(ana, await refundOrder({ ...large, cents: 8999 }));
    expect(await refundOrder({ ...large, cents: 8998 })).toMatchObject({
      reasons: [{ code: "denied", denialId: second.id }],
    });
    expect(await ana.pending()).toEqual([]);
    expect((await refundOrder({ ...large, orderId: "B2" })).status).toBe("pending");
    await ana.lift(second.id);
    expect((await refundOrder({ ...large, cents: 8998 })).status).toBe("pending");
  });
});

describe("an opaque effect needs an owner", () => {
  const policy = {
    rules: [
      { name: "shell", effect: shell, action: "allow" },
      {
        name: "frozen",
        effect: "payment.*",
        action: "deny",
        when: ({ params }) => params.order === "FROZEN",
      },
    ],
  };

  test("while a denial stands in its mission", async () => {
    const { firewall, denial, ana } = await withDenial({}, { effects: [shell], policy });
    const run = toolFor(firewall, shell);
    expect(codes(await run({ command: "curl shop/refund" }))).toEqual(["opaque"]);
    expect((await run({ command: "ls" }, { mission: "other" })).status).toBe("unverified");
    await ana.lift(denial.id);
    expect((await run({ command: "ls" })).status).toBe("unverified");
  });

  test("after a deny rule has blocked a call in its mission", async () => {
    const { firewall, refundOrder } = await openShop({ effects: [shell], policy });
    const run = toolFor(firewall, shell);
    expect((await run({ command: "ls" })).status).toBe("unverified");
    await refundOrder({ orderId: "FROZEN", cents: 1 });
    expect((await run({ command: "ls" })).request.reasons).toMatchObject([
      { code: "opaque", name: "frozen" },
    ]);
  });
});

describe("a cover", () => {
  test("of the target blocks every type of effect on it", async () => {
    const cancel = defineEffect({
      type: "order.cancel",
      params: z.object({ id: z.string() }),
      target: ({ id }) => ["audit", `order/${id}`],
    });
    const { firewall, refundOrder } = await withDenial({ cover: "target" }, { effects: [cancel] });
    expect(codes(await refundOrder({ ...large, cents: 1 }))).toEqual(["denied"]);
    expect(codes(await toolFor(firewall, cancel)({ id: "A1" }))).toEqual(["denied"]);
    expect(codes(await toolFor(firewall, cancel)({ id: "A11" }))).toEqual(["default"]);
  });

  test("of params blocks what fits on any target", async () => {
    const { refundOrder } = await withDenial({ cover: { cents: { min: 4000 } } });
    expect(codes(await refundOrder({ orderId: "B2", cents: 4000 }))).toEqual(["denied"]);
    expect((await refundOrder({ orderId: "B2", cents: 3999 })).status).toBe("verified");
  });

  test.each([
    ["everything", '"target"'],
    [{}, "at least one param"],
    [{ cent: { min: 1 } }, 'Did you mean "cents"'],
    [{ cents: 5000 }, "cover.cents must be an object"],
    [{ cents: { min: "5000" } }, "cover.cents.min must be a number"],
  ])("%o is refused, and the request stays open", async (cover, message) => {
    const { refundOrder, ana } = await openShop();
    await expect(deny(ana, await refundOrder(large), { cover })).rejects.toThrow(message);
    expect(await ana.pending()).toHaveLength(1);
  });
});

test("a denied interval covers any overlap, in any time zone", async () => {
  const reserve = defineEffect({
    type: "cell.reserve",
    params: z.object({ cell: z.string(), slot: field.interval() }),
    target: ({ cell }) => `cell/${cell}`,
  });
  const firewall = await open({ effects: [reserve] });
  const at = (start, end, cell = "a") =>
    toolFor(firewall, reserve)({ cell, slot: { start: `2027-01-04T${start}`, end: `2027-01-04T${end}` } });
  await deny(owner(firewall, "ana"), await at("09:10Z", "09:40Z"));
  expect(codes(await at("11:10+02:00", "11:40+02:00"))).toEqual(["denied"]);
  expect(codes(await at("09:39Z", "12:00Z"))).toEqual(["denied"]);
  expect(codes(await at("09:40Z", "10:10Z"))).toEqual(["default", "near_miss"]);
  expect(codes(await at("09:10Z", "09:40Z", "b"))).toEqual(["default"]);
});

describe.each([
  ["bare", (path) => path],
  ["prefixed", (path) => `file:${path}`],
])("paths, with %s targets", (_, targetOf) => {
  async function files() {
    const base = scratchFolder();
    mkdirSync(join(base, "app/secrets"), { recursive: true });
    symlinkSync("app/secrets", join(base, "link"));
    const define = (type) =>
      defineEffect({
        type,
        params: z.object({ path: field.path({ base }) }),
        target: ({ path }) => targetOf(path),
      });
    const effects = [define("file.remove"), define("file.write")];
    const rules = [{ name: "first", effect: "*", action: "ask", when: ({ facts }) => facts.ask === true }];
    const firewall = await open({ effects, policy: { default: "allow", rules } });
    const [remove, write] = effects.map((effect) => toolFor(firewall, effect));
    const denyRemoving = async (path, options) =>
      deny(owner(firewall, "ana"), await remove({ path }, { facts: { ask: true } }), options);
    return { base, remove, write, denyRemoving };
  }

  test("a denied path covers all beneath it, however it is spelt, by whole segments", async () => {
    const { base, remove, write, denyRemoving } = await files();
    await denyRemoving("app/secrets");
    for (const path of ["app/secrets/", "./app/../app/secrets/a/b", "link/key", join(base, "link")]) {
      expect(codes(await remove({ path })), path).toEqual(["denied"]);
    }
    expect(codes(await write({ path: "link/key" }))).toEqual(["near_miss"]);
    expect((await remove({ path: "app/secrets-old" })).status).toBe("unverified");
  });

  test("with cover target it holds for other tools, and deleting a folder above is blocked too", async () => {
    const { remove, write, denyRemoving } = await files();
    await denyRemoving("app/secrets", { cover: "target" });
    expect(codes(await write({ path: "link/new/key" }))).toEqual(["denied"]);
    expect(codes(await remove({ path: "app" }))).toEqual(["denied"]);
    expect(codes(await write({ path: "app" }))).toEqual(["near_miss"]);
    expect((await write({ path: "app/readme" })).status).toBe("unverified");
  });
});

test("a denial takes the requests that it covers out of the inbox", async () => {
  const { refundOrder, ana } = await openShop();
  const [first, covered, other] = [
    await refundOrder(large),
    await refundOrder({ ...large, cents: 8000 }),
    await refundOrder({ ...large, orderId: "B2" }),
  ];
  await deny(ana, first, { cover: "target" });
  expect(await ana.pending()).toEqual([other.request]);
  await expect(approve(ana, covered)).rejects.toMatchObject({ code: "request_closed" });
});

test("a denied list of paths covers any list that reaches beneath one of them", async () => {
  const remove = defineEffect({
    type: "file.remove",
    params: z.object({ paths: z.array(field.path({ base: scratchFolder() })) }),
  });
  const firewall = await open({ effects: [remove] });
  const tool = toolFor(firewall, remove);
  await deny(owner(firewall, "ana"), await tool({ paths: ["d"] }));
  expect(codes(await tool({ paths: ["other", "d/x", "d/y"] }))).toEqual(["denied"]);
  expect((await tool({ paths: ["other", "dd"] })).status).toBe("pending");
});

test("a request carries only the latest few of many denials on its target", async () => {
  const { refundOrder, ana } = await openShop();
  const ask = (n) => refundOrder({ orderId: "A1", cents: 9000 + n }, { mission: `m${n}` });
  for (let n = 0; n < 20; n++) await deny(ana, await ask(n), { everywhere: true });
  expect(codes(await ask(20)).filter((code) => code === "near_miss")).toHaveLength(3);
  expect(codes(await ask(0))).toEqual(["denied"]);
});
