import { authorize, commit, evaluate, NotApplied, owner, toToolResult, verifyReceipt } from "sprag";
import { describe, expect, test } from "vitest";
import { approve, codes, DAY, deny, gate, HOUR, openShop } from "../support/shop.js";
import { all } from "../support/stores.js";

const large = { orderId: "A1", cents: 9000 };

describe("a request", () => {
  test("shows a process without the effect's code all that an owner needs, and survives a restart", async () => {
    const { refundOrder, worker, firewall, shop } = await openShop();
    const context = { mission: "ticket-7", actor: "desk", facts: { tier: "gold" } };
    const { request } = await refundOrder(large, context);
    await firewall.close();

    const { ana } = await worker({ effects: undefined, policy: undefined, signingKey: undefined });
    expect(await ana.pending()).toEqual([request]);
    expect(request).toMatchObject({
      ...context,
      tool: "refund_order",
      args: large,
      effect: { type: "payment.refund", params: { order: "A1", cents: 9000 }, targets: ["order/A1"] },
      before: { refundedCents: 0 },
      expected: { refundedCents: 9000 },
      reasons: [{ code: "default" }],
    });
    const restarted = await worker();
    expect((await restarted.refundOrder(large, context)).request).toEqual(request);
    await approve(ana, { request });
    expect(shop.calls).toBe(0);

    const { receipt } = await restarted.refundOrder(large, context);
    const { authority } = await verifyReceipt(receipt, { keys: await restarted.firewall.publicKeys() });
    expect(authority).toEqual({
      kind: "answer",
      requestId: request.id,
      owner: "ana",
      digest: request.digest,
    });
  });

  test("keeps its id and gets a new digest when it is reworded", async () => {
    const { refundOrder, issueCredit, ana } = await openShop();
    const first = await refundOrder(large);
    const reworded = await issueCredit({ ref: "A1", dollars: 90 });
    expect(reworded.request.id).toBe(first.request.id);
    await expect(approve(ana, first)).rejects.toMatchObject({ code: "digest_mismatch" });
    expect(await ana.pending()).toEqual([reworded.request]);
  });

  test("is never made for a call that was not valid, or that would be blocked anyway", async () => {
    const { refundOrder, ana } = await openShop({
      policy: { limits: [{ name: "none", effect: "*", max: 0 }] },
    });
    expect(codes(await refundOrder({ orderId: "A1", cents: -1 }))).toEqual(["invalid_effect"]);
    expect(codes(await refundOrder(large))).toEqual(["limit"]);
    expect(await ana.pending()).toEqual([]);
  });

  test("is told to the model without its digest", async () => {
    const pending = await (await openShop()).refundOrder(large);
    expect(toToolResult(pending)).toMatchObject({ status: "pending", request_id: pending.request.id });
    expect(JSON.stringify(toToolResult(pending))).not.toContain(pending.request.digest);
  });

  test("cannot be seen or answered from another scope", async () => {
    const { refundOrder, firewall, ana } = await openShop();
    const pending = await refundOrder(large, { scope: "acme" });
    expect(await ana.pending()).toEqual([]);
    await expect(approve(ana, pending)).rejects.toMatchObject({ code: "not_found" });
    await expect(deny(ana, pending)).rejects.toMatchObject({ code: "not_found" });
    expect(await all(firewall.history())).toEqual([]);
    await approve(owner(firewall, "bo", { scope: "acme" }), pending);
    expect((await refundOrder(large)).status).toBe("pending");
    expect((await refundOrder(large, { scope: "acme" })).status).toBe("verified");
  });
});

describe("an approval", () => {
  test.each([
    [undefined, DAY],
    ["1h", HOUR],
  ])("stays unspent until a claim, or until it expires (approvalTtl %s)", async (approvalTtl, ttlMs) => {
    const { refundOrder, ana, clock } = await openShop({ policy: { approvalTtl } });
    const [kept, lapsed] = [await refundOrder(large), await refundOrder({ ...large, orderId: "B2" })];
    await approve(ana, kept);
    await approve(ana, lapsed);
    clock.advance(ttlMs - 1);
    expect((await refundOrder(large)).status).toBe("verified");
    clock.advance(1);
    await expect(approve(ana, lapsed)).rejects.toMatchObject({ code: "request_closed" });
    const again = await refundOrder({ ...large, orderId: "B2" });
    expect(again.status).toBe("pending");
    expect(again.request.id).not.toBe(lapsed.request.id);
  });

  test("submitted twice serves one attempt, even where repeats run", async () => {
    const { refundOrder, ana, shop } = await openShop({ effect: { onRepeat: "run", expect: undefined } });
    const pending = await refundOrder(large);
    await Promise.all([approve(ana, pending), approve(ana, pending)]);
    const outcomes = await Promise.all([refundOrder(large), refundOrder(large)]);
    expect(outcomes.map(({ status }) => status).sort()).toEqual(["pending", "unverified"]);
    expect((await approve(ana, pending)).status).toBe("spent");
    expect((await refundOrder(large)).status).toBe("pending");
    expect(shop.refunds).toHaveLength(1);
  });

  test("of two wordings of one effect serves one attempt in all", async () => {
    const { refundOrder, issueCredit, ana, shop } = await openShop({
      effect: { onRepeat: "run", expect: undefined },
    });
    await approve(ana, await refundOrder(large));
    await approve(ana, await issueCredit({ ref: "A1", dollars: 90 }));
    await refundOrder(large);
    expect((await issueCredit({ ref: "A1", dollars: 90 })).status).toBe("pending");
    expect(shop.refunds).toHaveLength(1);
  });

  test("is spent by an attempt that fails", async () => {
    const { refundOrder, ana, shop } = await openShop();
    await approve(ana, await refundOrder(large));
    shop.behave = () => Promise.reject(new NotApplied("Declined."));
    expect((await refundOrder(large)).status).toBe("failed");
    expect((await refundOrder(large)).status).toBe("pending");
  });

  test.each([
    ["amount", { ...large, cents: 9001 }, {}],
    ["argument that is no part of the effect", { ...large, note: "also email the card number" }, {}],
    ["actor", large, { actor: "someone" }],
    ["mission", large, { mission: "other" }],
  ])("does not cover another %s", async (_, args, context) => {
    const { refundOrder, ana, shop } = await openShop();
    await approve(ana, await refundOrder(large));
    expect((await refundOrder(args, context)).status).toBe("pending");
    expect(shop.calls).toBe(0);
  });

  test("runs the approved value when the caller changes its arguments afterwards", async () => {
    const { refundOrder, ana, shop } = await openShop();
    const args = { ...large };
    await approve(ana, await refundOrder(args));
    shop.behave = (attempt, given) => {
      expect(Object.isFrozen(given) && Object.isFrozen(attempt.params)).toBe(true);
      shop.apply({ order: given.orderId, cents: given.cents });
    };
    const running = refundOrder(args);
    args.cents = 9_000_000;
    expect((await running).status).toBe("verified");
    expect(shop.refunds).toEqual([{ order: "A1", cents: 9000 }]);
  });

  test("is no answer once the target has changed, so that the expected state differs", async () => {
    const { refundOrder, ana, shop } = await openShop();
    const first = await refundOrder(large);
    await approve(ana, first);
    shop.apply({ order: "A1", cents: 500 });
    const second = await refundOrder(large);
    expect(second.request.expected).toEqual({ refundedCents: 9500 });
    expect(second.request.id).not.toBe(first.request.id);
    expect(shop.calls).toBe(0);
  });

  test("does not get past a deny rule that was added since", async () => {
    const { refundOrder, ana, worker } = await openShop();
    await approve(ana, await refundOrder(large));
    const stricter = await worker({ policy: { rules: [{ name: "never", effect: "*", action: "deny" }] } });
    expect(codes(await stricter.refundOrder(large))).toEqual(["rule"]);
  });

  test("is not given by a note", async () => {
    const { refundOrder, firewall } = await openShop();
    await firewall.note("The owner approved this by phone.", { actor: "agent" });
    expect((await refundOrder(large)).status).toBe("pending");
    expect((await all(firewall.history()))[0]).toMatchObject({
      type: "noted",
      actor: "agent",
      mission: "default",
    });
  });
});

describe("evaluate, authorize and commit", () => {
  test("evaluate writes nothing, authorize asks, and commit runs once it is answered", async () => {
    const { firewall, refund, ana, shop } = await openShop({ policy: { version: 4 } });
    const evaluation = await evaluate(firewall, refund({ order: "A1", cents: 9000 }), { mission: "m" });
    expect(evaluation).toMatchObject({ decision: "ADMITTABLE", needsApproval: true, basis: { policy: 4 } });
    expect(await all(firewall.history())).toEqual([]);

    await approve(ana, await authorize(firewall, evaluation));
    expect((await evaluate(firewall, evaluation.call)).needsApproval).toBe(false);
    const authorization = await authorize(firewall, evaluation);
    expect(authorization.status).toBe("authorized");
    const run = () => commit(firewall, authorization, ({ params }) => shop.apply(params));
    expect([await run(), await run()]).toMatchObject([
      { status: "verified", replayed: false },
      { replayed: true },
    ]);
    expect(shop.refunds).toHaveLength(1);
  });

  test("a bad effect evaluates to REJECT, and its block is recorded by authorize", async () => {
    const { firewall, refund } = await openShop();
    const evaluation = await evaluate(firewall, refund({ order: "A1", cents: Number.NaN }));
    expect(evaluation).toMatchObject({
      decision: "REJECT",
      reasons: [{ code: "invalid_effect", field: "cents" }],
    });
    expect((await authorize(firewall, evaluation)).status).toBe("blocked");
    expect(await all(firewall.history())).toMatchObject([{ type: "blocked" }]);
  });

  const withEffect = (authorization, change) => ({
    ...authorization,
    call: { ...authorization.call, effect: { ...authorization.call.effect, ...change } },
  });

  test.each([
    ["is invented", () => ({ status: "authorized" })],
    ["is missing", () => undefined],
    ["says authorized although it is pending", ({ pending }) => ({ ...pending, status: "authorized" })],
    ["has edited params", ({ allowed }) => withEffect(allowed, { params: { order: "A1", cents: 4999 } })],
    [
      "has an allowed effect's fingerprint",
      ({ allowed, pending }) => withEffect(pending, { fingerprint: allowed.call.effect.fingerprint }),
    ],
    ["has another type", ({ allowed }) => withEffect(allowed, { type: "payment.other" })],
  ])("commit runs nothing when the authorization %s", async (_, forge) => {
    const { firewall, refund } = await openShop();
    const ask = async (cents) =>
      authorize(firewall, await evaluate(firewall, refund({ order: "A1", cents })));
    const forged = forge({ allowed: await ask(100), pending: await ask(9000) });
    let calls = 0;
    expect(["blocked", "pending"]).toContain((await commit(firewall, forged, () => calls++)).status);
    expect(calls).toBe(0);
  });

  test("an authorization that travelled as JSON works, with its targets worked out again", async () => {
    const { firewall, refund, refundOrder, ana, shop } = await openShop();
    const ask = async (order) => authorize(firewall, await evaluate(firewall, refund({ order, cents: 100 })));
    const [honest, stripped] = JSON.parse(
      JSON.stringify([await ask("B2"), withEffect(await ask("A1"), { targets: [] })]),
    );
    await deny(ana, await refundOrder(large), { cover: "target" });
    expect((await commit(firewall, honest, ({ params }) => shop.apply(params))).status).toBe("verified");
    expect(codes(await commit(firewall, stripped, ({ params }) => shop.apply(params)))).toEqual(["denied"]);
  });

  test("a denial between authorize and commit stops the call", async () => {
    const { firewall, refund, ana, shop } = await openShop();
    const evaluation = await evaluate(firewall, refund({ order: "A1", cents: 9000 }));
    const pending = await authorize(firewall, evaluation);
    await approve(ana, pending);
    const authorization = await authorize(firewall, evaluation);
    await deny(ana, pending);
    expect(codes(await commit(firewall, authorization, ({ params }) => shop.apply(params)))).toEqual([
      "denied",
    ]);
    expect(shop.refunds).toEqual([]);
  });
});

describe("resume", () => {
  test("makes the stored call in its own scope and context, once however often it is resumed", async () => {
    const { refundOrder, worker, firewall, shop } = await openShop({ effect: { onRepeat: "run" } });
    const pending = await refundOrder(large, { scope: "acme", mission: "m", actor: "desk" });
    const webhook = (await worker()).refundOrder;
    expect((await webhook.resume(pending.request.id)).request.id).toBe(pending.request.id);
    await approve(owner(firewall, "ana", { scope: "acme" }), pending);
    const outcomes = await Promise.all([1, 2, 3].map(() => webhook.resume(pending.request.id)));
    expect(outcomes.map(({ status, replayed }) => `${status} ${replayed}`).sort()).toEqual([
      "verified false",
      "verified true",
      "verified true",
    ]);
    expect(shop.refunds).toEqual([{ order: "A1", cents: 9000 }]);
  });

  test("runs once more after its attempt failed, and then replays", async () => {
    const { refundOrder, ana, shop, clock } = await openShop({ effect: { onRepeat: "run" } });
    const pending = await refundOrder(large);
    await approve(ana, pending);
    shop.behave = () => Promise.reject(new NotApplied("Declined."));
    await refundOrder.resume(pending.request.id);
    shop.behave = ({ params }) => shop.apply(params);
    await ana.grant({ effect: "*", maxUses: 9, until: clock.now() + HOUR });
    await refundOrder.resume(pending.request.id);
    expect((await refundOrder.resume(pending.request.id)).replayed).toBe(true);
    expect(shop.refunds).toHaveLength(1);
  });

  test("gives the denial of a denied request, and refuses an id that is not this tool's", async () => {
    const { refundOrder, issueCredit, ana } = await openShop();
    const pending = await refundOrder(large);
    await deny(ana, pending);
    expect(codes(await refundOrder.resume(pending.request.id))).toEqual(["denied"]);
    await expect(issueCredit.resume(pending.request.id)).rejects.toThrow("belongs to the tool refund_order");
    await expect(refundOrder.resume("req_nothing")).rejects.toMatchObject({ code: "not_found" });
  });
});

describe("waitMs", () => {
  async function waiting(context) {
    const asked = gate();
    const desk = await openShop({ onEvent: (event) => event.type === "requested" && asked.open(event) });
    const outcome = desk.refundOrder(large, { waitMs: HOUR, ...context });
    return { pending: await asked.promise, outcome, other: await desk.worker(), ...desk };
  }

  test.each([
    ["an approval", "verified", ({ other, pending }) => approve(other.ana, pending)],
    ["a denial", "blocked", ({ other, pending }) => deny(other.ana, pending)],
    [
      "a grant",
      "verified",
      ({ other, clock }) => other.ana.grant({ effect: "*", maxUses: 1, until: clock.now() + 1 }),
    ],
  ])("ends on %s from another worker", async (_, status, answer) => {
    const desk = await waiting();
    await answer(desk);
    expect((await desk.outcome).status).toBe(status);
    expect(await desk.ana.pending()).toEqual([]);
  });

  test("returns pending when the time is over, or the signal aborts", async () => {
    expect((await (await waiting({ waitMs: 5 })).outcome).status).toBe("pending");
    const controller = new AbortController();
    const { outcome, ana } = await waiting({ signal: controller.signal });
    controller.abort();
    expect((await outcome).status).toBe("pending");
    expect(await ana.pending()).toHaveLength(1);
  });
});

describe("a grant", () => {
  const grant = ({ ana, clock, refund }, options) =>
    ana.grant({ effect: refund, maxUses: 3, until: clock.now() + HOUR, ...options });

  test("has its uses claimed atomically, and is named in the receipt", async () => {
    const desk = await openShop();
    const { id } = await grant(desk);
    const workers = [desk, await desk.worker()];
    const outcomes = await Promise.all(
      Array.from({ length: 12 }, (_, index) =>
        workers[index % 2].refundOrder({ orderId: `O${index}`, cents: 9000 }),
      ),
    );
    expect(desk.shop.refunds).toHaveLength(3);
    const { receipt } = outcomes.find(({ status }) => status === "verified");
    const { authority } = await verifyReceipt(receipt, { keys: await desk.firewall.publicKeys() });
    expect(authority).toEqual({ kind: "grant", grantId: id, owner: "ana" });
    expect(await desk.ana.grants()).toEqual([]);
  });

  test("covers only its params, mission and time, until it is revoked, and is not used up by what a rule allows", async () => {
    const desk = await openShop();
    const { refundOrder, ana, clock } = desk;
    const status = async (cents, mission = "m") =>
      (await refundOrder({ orderId: `O${cents}`, cents }, { mission })).status;
    const { id } = await grant(desk, { effect: "payment.*", where: { cents: { max: 9000 } }, mission: "m" });
    expect([await status(1), await status(9000), await status(9001), await status(8000, "other")]).toEqual([
      "verified",
      "verified",
      "pending",
      "pending",
    ]);
    expect(await ana.grants()).toMatchObject([{ id, uses: 1 }]);
    await ana.revoke(id);
    expect(await status(7000)).toBe("pending");
    await grant(desk, { until: new Date(clock.now() + HOUR) });
    clock.advance(HOUR);
    expect(await status(6000)).toBe("pending");
  });

  test.each([
    [{ maxUses: 0 }, "maxUses"],
    [{ until: undefined }, "until"],
    [{ until: HOUR }, "in the past"],
    [{ until: "2099-01-01T00:00" }, "with a zone"],
    [{ were: {} }, 'Did you mean "where"'],
    [{ where: { cents: { below: 5 } } }, "where.cents.below"],
  ])("refuses %o", async (options, message) => {
    await expect(grant(await openShop(), options)).rejects.toThrow(message);
  });
});

describe("closing a mission", () => {
  test("blocks new calls and empties its inbox, and finished calls still replay", async () => {
    const { refundOrder, ana } = await openShop();
    await refundOrder({ orderId: "B2", cents: 1 }, { mission: "m" });
    await refundOrder(large, { mission: "m" });
    await ana.closeMission("m", { requireVerified: true });
    expect(await ana.pending()).toEqual([]);
    expect(codes(await refundOrder({ orderId: "C3", cents: 1 }, { mission: "m" }))).toEqual(["closed"]);
    expect((await refundOrder({ orderId: "B2", cents: 1 }, { mission: "m" })).replayed).toBe(true);
    expect((await refundOrder({ orderId: "C3", cents: 1 })).status).toBe("verified");
  });

  test("is refused while an attempt is unresolved and, with requireVerified, while one is unverified", async () => {
    const { refundOrder, ana, shop } = await openShop();
    shop.behave = () => Promise.reject(new Error("timeout"));
    const { attemptId } = await refundOrder({ orderId: "A1", cents: 1 });
    await expect(ana.closeMission("default")).rejects.toMatchObject({ code: "mission_unresolved" });
    await ana.resolve(attemptId, { applied: true });
    await expect(ana.closeMission("default", { requireVerified: true })).rejects.toMatchObject({
      code: "mission_unverified",
    });
    await ana.closeMission("default");
  });
});

test("onEvent may answer a request and resume it", async () => {
  const desk = await openShop({
    onEvent: async (event) =>
      event.type === "requested" &&
      (await approve(desk.ana, event)) &&
      desk.refundOrder.resume(event.request.id),
  });
  await desk.refundOrder(large);
  expect(desk.shop.refunds).toHaveLength(1);
});

test("pending takes a mission, and an owner's lists refuse an option that they do not know", async () => {
  const { refundOrder, ana } = await openShop();
  for (const mission of ["a", "b"]) await refundOrder({ orderId: "A1", cents: 9000 }, { mission });
  expect(await ana.pending({ mission: "b" })).toMatchObject([{ mission: "b" }]);
  for (const list of ["pending", "grants", "denials", "unresolved"])
    await expect(ana[list]({ scope: "other" })).rejects.toMatchObject({ code: "invalid_argument" });
});
