// Resends, resumed requests, handoffs and signed owners meet the same checks as a first call.
import { defineEffect, governed, NotApplied, owner } from "sprag";
import { begin, finish } from "sprag/host";
import { openLedger } from "sprag/ledger";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { approve, codes, DAY, HOUR, manualClock, openShop } from "../support/shop.js";
import { all, contentsOf, freshStore, open } from "../support/stores.js";
import { keys, large, owners } from "./signed-shop.js";

const small = { orderId: "A1", cents: 900 };
const down = () => Promise.reject(new Error("503"));
const typesOf = async (firewall) => (await all(firewall.history())).map(({ type }) => type);

describe("a resend", () => {
  const idempotent = { forMs: DAY };

  test("waits for an open breaker, and is then its one trial", async () => {
    const breakers = [{ name: "psp", effect: "*", failures: 2, coolDown: "1h" }];
    const { refundOrder, shop, clock } = await openShop({
      effect: { idempotent },
      policy: { default: "allow", breakers },
    });
    shop.behave = down;
    await refundOrder(small);
    await refundOrder({ ...small, orderId: "B2" });
    expect(await refundOrder(small)).toMatchObject({
      status: "unknown",
      warnings: [expect.stringContaining('breaker "psp" is open')],
    });
    expect(shop.calls).toBe(2);

    clock.advance(HOUR);
    let beside: unknown;
    shop.behave = async ({ params }) => {
      beside ??= await refundOrder({ ...small, orderId: "C3" });
      return shop.apply(params);
    };
    expect((await refundOrder(small)).status).toBe("verified");
    expect(codes(beside)).toEqual(["breaker"]);
  });

  async function openRunbook(uses) {
    const clock = manualClock();
    const backup = defineEffect({ type: "db.backup", params: z.object({}), onRepeat: "run" });
    const drop = defineEffect({ type: "db.drop", params: z.object({ db: z.string() }), idempotent });
    const steps = [
      { effect: backup, establishes: ["backed_up"], trustReply: true },
      { effect: drop, [uses]: ["backed_up"] },
    ];
    const policy = { default: "allow", states: { backed_up: { per: "mission", ttl: "1h" } }, steps };
    const firewall = await open({ effects: [backup, drop], policy, now: clock.now });
    const server = { drops: 0, behave: down };
    const dropDb = governed(
      firewall,
      { tool: "drop", effect: drop },
      () => ++server.drops && server.behave(),
    );
    const takeBackup = () => governed(firewall, { tool: "backup", effect: backup }, () => "ok")({});
    await takeBackup();
    await dropDb({ db: "a" });
    server.behave = () => "dropped";
    return { clock, server, dropDb, takeBackup };
  }

  test.each(["requires", "consumes"])("goes out while the state that it %s holds", async (uses) => {
    const { dropDb } = await openRunbook(uses);
    expect((await dropDb({ db: "a" })).status).toBe("unverified");
  });

  test.each(["requires", "consumes"])("is not sent once the state that it %s has lapsed", async (uses) => {
    const { clock, server, dropDb } = await openRunbook(uses);
    clock.advance(2 * HOUR);
    expect(await dropDb({ db: "a" })).toMatchObject({
      status: "unknown",
      warnings: [expect.stringContaining('"backed_up"')],
    });
    expect(server.drops).toBe(1);
  });

  test("uses up the fresh state that it is sent on", async () => {
    const { clock, dropDb, takeBackup } = await openRunbook("consumes");
    clock.advance(2 * HOUR);
    await takeBackup();
    expect((await dropDb({ db: "a" })).status).toBe("unverified");
    expect(codes(await dropDb({ db: "b" }))).toEqual(["precondition"]);
  });

  test("keeps its reservation, and takes no second one", async () => {
    const limits = [{ name: "two", effect: "*", max: 2 }];
    const { refundOrder, shop } = await openShop({
      effect: { idempotent },
      policy: { default: "allow", limits },
    });
    shop.behave = down;
    for (const _ of [1, 2, 3]) await refundOrder(small);
    shop.behave = ({ params }) => shop.apply(params);
    expect(shop.calls).toBe(3);
    expect((await refundOrder({ ...small, orderId: "B2" })).status).toBe("verified");
  });
});

describe("an operation that has asked an owner", () => {
  test.each([
    ["its key", (tool) => tool(large, { key: "k" })],
    ["its call id", (tool) => tool(large, { callId: "c" })],
    ["its request", (tool, request) => (request ? tool.resume(request.id) : tool(large))],
  ])("waits under a looser policy, where %s names it", async (_, call) => {
    const { refundOrder, worker, shop, ana } = await openShop();
    const { request } = await call(refundOrder);
    for (const policy of [{ default: "allow" }, { mode: "observe" }]) {
      const loose = (await worker({ policy })).refundOrder;
      shop.onRead = down;
      expect(codes(await call(loose, request))).toEqual(["read_failed"]);
      shop.onRead = () => {};
      expect(await call(loose, request)).toMatchObject({ status: "pending", request: { id: request.id } });
    }
    expect(shop.calls).toBe(0);
    await approve(ana, { request });
    expect((await call((await worker({ policy: { default: "allow" } })).refundOrder, request)).status).toBe(
      "verified",
    );
  });

  test.each([[{ key: "k" }], [{ callId: "c" }]])(
    "waits there too if it asks after an attempt has failed (%o)",
    async (context) => {
      const { refundOrder, worker, shop, ana } = await openShop();
      const first = await approve(ana, await refundOrder(large, context));
      shop.behave = () => Promise.reject(new NotApplied("Refused."));
      expect((await refundOrder(large, context)).status).toBe("failed");
      const { request } = await refundOrder(large, context);

      const loose = (await worker({ policy: { default: "allow" } })).refundOrder;
      for (const outcome of [await loose(large, context), await loose.resume(first.id)])
        expect(outcome).toMatchObject({ status: "pending", request: { id: request.id } });
      expect(shop.calls).toBe(1);
    },
  );

  test("keeps its quorum there, so that no grant answers it", async () => {
    const { refundOrder, worker, ana, clock } = await openShop({
      policy: { rules: [{ name: "two", effect: "*", action: "ask", quorum: 2 }] },
    });
    await refundOrder(large, { key: "k" });
    await ana.grant({ effect: "*", maxUses: 1, until: clock.now() + DAY });
    const loose = await worker({ policy: { default: "allow" } });
    expect((await loose.refundOrder(large, { key: "k" })).request.quorum).toBe(2);
  });
});

test.each([[undefined], [null]])("a call whose argument is %s is resumed with the same", async (args) => {
  const flush = defineEffect({ type: "cache.flush", params: z.object({}) });
  const firewall = await open({ effects: [flush] });
  const given = [];
  const tool = governed(
    firewall,
    { tool: "flush", effect: () => flush({}) },
    (seen) => void given.push(seen),
  );
  const { id } = await approve(owner(firewall, "ana"), await tool(args));
  expect((await tool.resume(id)).status).toBe("unverified");
  expect(given).toEqual([args]);
});

describe("finish", () => {
  async function begun(options = {}) {
    const desk = await openShop(options);
    const params = { order: "A1", cents: 900 };
    const call = {
      tool: "refund",
      effect: desk.refund(params),
      args: params,
      context: { mission: "m", callId: "c1" },
    };
    const { handoff } = await begin(desk.firewall, call, { leaseMs: 1000 });
    return { ...desk, params, call, handoff, elsewhere: (await desk.worker()).firewall };
  }
  const copy = (handoff) => JSON.parse(JSON.stringify(handoff));

  test("finds its claim by the handoff or the call's id, in any process, and settles it once", async () => {
    const { shop, params, handoff, elsewhere } = await begun({
      policy: { default: "allow", limits: [{ name: "fees", effect: "*", max: 9 }] },
    });
    const result = shop.apply(params);
    const first = await finish(elsewhere, { callId: "c1", mission: "m" }, { result, spent: { fees: 7 } });
    expect(first).toMatchObject({ status: "verified", replayed: false, result });
    expect(await finish(elsewhere, copy(handoff), { error: "late" })).toEqual({ ...first, replayed: true });
    expect(await all(elsewhere.history())).toMatchObject([
      { type: "claimed" },
      { type: "settled", actuals: { fees: 7 } },
    ]);
    await expect(finish(elsewhere, { callId: "c1" }, { result })).rejects.toMatchObject({
      code: "not_found",
    });
  });

  test("takes a null error for none, as a callback gives it", async () => {
    const { firewall, handoff, shop, params } = await begun();
    expect(await finish(firewall, handoff, { error: null, result: shop.apply(params) })).toMatchObject({
      reply: "ok",
      result: { id: "re_1" },
    });
  });

  test("that comes after its attempt was recovered leaves its result in history", async () => {
    const { firewall, handoff, clock } = await begun();
    clock.advance(1001);
    await firewall.reconcile();
    expect((await finish(firewall, handoff, { result: "re_7" })).status).toBe("unknown");
    expect((await all(firewall.history())).at(-1)).toMatchObject({ type: "superseded", result: "re_7" });
  });

  test("is not followed by a resend, since the host gave its target no idempotency key", async () => {
    const { firewall, refund, params, call, clock, shop } = await begun({
      effect: { idempotent: { forMs: DAY } },
    });
    clock.advance(1001);
    const again = governed(firewall, { tool: call.tool, effect: refund }, () => shop.apply(params));
    expect((await again(params, call.context)).status).toBe("unknown");
    expect(shop.refunds).toEqual([]);
  });

  test("records that the input differed, and a reply to other input establishes no state", async () => {
    const policy = {
      default: "allow",
      states: { paid: { per: "mission" } },
      steps: [{ effect: "*", establishes: ["paid"], trustReply: true }],
    };
    const { params, handoff, elsewhere, ledger } = await begun({ effect: { expect: undefined }, policy });
    const outcome = await finish(
      elsewhere,
      copy(handoff),
      { result: "ok" },
      { args: { ...params, cents: 1 } },
    );
    expect(outcome).toMatchObject({
      status: "unverified",
      warnings: [expect.stringContaining("input differed")],
    });
    expect((await all(elsewhere.history())).at(-1)).toMatchObject({ inputDiffered: true });
    expect((await contentsOf(ledger.store)).states).toEqual([]);
  });

  test("after the claim was recovered is noted, and changes nothing", async () => {
    const { clock, handoff, elsewhere } = await begun();
    clock.advance(HOUR);
    await elsewhere.reconcile();
    expect((await finish(elsewhere, copy(handoff), { error: new NotApplied("No.") })).status).toBe("unknown");
    expect(await typesOf(elsewhere)).toEqual(["claimed", "settled", "superseded"]);
  });

  test("keeps a secret out of the ledger, whether or not its process is told the secret again", async () => {
    const vault = {};
    const rotate = defineEffect({
      type: "key.rotate",
      params: z.object({ name: z.string(), token: z.string() }),
      secret: ["token"],
      read: ({ name }) => ({ value: vault[name] ?? null }),
      expect: ({ token }) => ({ value: token }),
    });
    const ledger = await freshStore();
    const firewall = await open({
      ...ledger,
      effects: [rotate],
      policy: { default: "allow" },
      secretKey: "k".repeat(16),
    });
    async function statusOf(name, carry, options = () => ({})) {
      const args = { name, token: `hunter2-${name}` };
      const { handoff } = await begin(firewall, { tool: "rotate", effect: rotate(args), args });
      vault[name] = args.token;
      return (await finish(firewall, carry(handoff), { result: `It is now ${args.token}.` }, options(args)))
        .status;
    }
    expect(await statusOf("kept", (handoff) => handoff)).toBe("verified");
    expect(await statusOf("told", copy, (args) => ({ args, effect: rotate }))).toBe("verified");
    expect(await statusOf("untold", copy)).toBe("unverified");
    expect(JSON.stringify(await contentsOf(ledger.store))).not.toContain("hunter2");
  });
});

test("an approval never crosses servers, and a denial does", async () => {
  const { firewall, refund, ana } = await openShop();
  const on = (server) =>
    governed(
      firewall,
      { tool: "refund", server, effect: refund },
      () => "done",
    )({ order: "A1", cents: 9000 });
  await approve(ana, await on("staging"));
  const { request } = await on("production");
  expect(request).toMatchObject({ status: "pending", server: "production" });
  await ana.deny(request.id, { digest: request.digest, reason: "No." });
  expect(codes(await on("staging"))).toEqual(["denied"]);
});

describe("with signed owners, a call makes no more statements", () => {
  async function openCounted() {
    const ledger = await openLedger((await freshStore()).store);
    onTestFinished(() => ledger.close());
    const desk = await openShop({ store: ledger, owners });
    let statements = 0;
    const counting = (work) => (connection) =>
      work({ query: (...args) => ++statements && connection.query(...args) });
    const { dialect } = ledger;
    const [read, write] = [dialect.read.bind(dialect), dialect.write.bind(dialect)];
    dialect.read = (work) => read(counting(work));
    dialect.write = (scope, work) => write(scope, counting(work));
    async function costOf(call) {
      statements = 0;
      expect((await call()).status).toBe("verified");
      return statements;
    }
    return { ...desk, ana: owner(desk.firewall, "ana", { key: keys.ana }), costOf };
  }

  test("after many attempts on its target were resolved", async () => {
    const { refundOrder, shop, ana, costOf } = await openCounted();
    let cents = 0;
    const call = () => refundOrder({ orderId: "A1", cents: ++cents });
    async function costAfter(resolved) {
      const { behave } = shop;
      shop.behave = down;
      for (let count = 0; count < resolved; count++)
        await ana.resolve((await call()).attemptId, { applied: false });
      shop.behave = behave;
      return costOf(call);
    }
    expect(await costAfter(30)).toBe(await costAfter(2));
    expect(await costAfter(30)).toBe(await costAfter(2));
  });

  test("under many grants that cover it", async () => {
    const { refundOrder, ana, clock, costOf } = await openCounted();
    async function costUnder(more, orderId) {
      for (let count = 0; count < more; count++)
        await ana.grant({ effect: "*", maxUses: 9, until: clock.now() + DAY });
      return costOf(() => refundOrder({ orderId, cents: 9000 }));
    }
    const few = await costUnder(2, "A1");
    expect(await costUnder(30, "B2")).toBeLessThanOrEqual(few + 2);
  });
});
