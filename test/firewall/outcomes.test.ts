import { defineEffect, governed, NotApplied, toToolResult, verifyReceipt } from "sprag";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { codes, HOUR, openShop } from "../support/shop.js";
import { all, open } from "../support/stores.js";

const args = { orderId: "A1", cents: 900 };

test.each([
  ["ok", "changed", "verified"],
  ["ok", "unchanged", "mismatch"],
  ["ok", "unreadable", "unverified"],
  ["ok", "no expect", "unverified"],
  ["ok", "already true", "verified"],
  ["not_applied", "changed", "verified"],
  ["not_applied", "unchanged", "failed"],
  ["not_applied", "unreadable", "failed"],
  ["not_applied", "no expect", "failed"],
  ["not_applied", "already true", "failed"],
  ["error", "changed", "verified"],
  ["error", "unchanged", "unknown"],
  ["error", "unreadable", "unknown"],
  ["error", "no expect", "unknown"],
  ["error", "already true", "unknown"],
  ["ended", "changed", "verified"],
  ["ended", "unchanged", "mismatch"],
  ["ended", "no expect", "unverified"],
  ["ended", "unreadable", "unknown"],
  ["ended", "already true", "mismatch"],
])("a reply that is %s, with the target %s, is %s", async (reply, target, status) => {
  const effect = { "no expect": { expect: undefined }, "already true": { expect: () => ({ paid: true }) } }[
    target
  ];
  const { refundOrder, shop, firewall } = await openShop({ effect, spec: { classify: () => reply } });
  shop.behave = ({ params }) => {
    if (target === "changed") shop.apply(params);
    if (target === "unreadable") shop.onRead = () => Promise.reject(new Error("The shop is down."));
    return "reply";
  };
  const outcome = await refundOrder(args);
  expect(outcome).toMatchObject({ status, result: "reply", replayed: false });
  const claims = await verifyReceipt(outcome.receipt, {
    keys: await firewall.publicKeys(),
    accept: [status],
  });
  expect(claims).toMatchObject({ attemptId: outcome.attemptId, alreadyTrue: target === "already true" });
  expect(toToolResult(outcome).message.includes("ended with an error")).toBe(
    reply === "ended" && ["mismatch", "unverified"].includes(status),
  );
  expect(JSON.stringify(toToolResult(outcome))).not.toMatch(/eyJ|[0-9a-f]{64}/);
});

test("a tool that reports success and did nothing is caught, with what differs", async () => {
  const { refundOrder, shop } = await openShop();
  shop.behave = () => ({ ok: true });
  expect(toToolResult(await refundOrder(args))).toMatchObject({
    status: "mismatch",
    result: { ok: true },
    differences: [{ path: "refundedCents", expected: 900, observed: 0 }],
  });
});

test.each([
  [new NotApplied("Declined."), "failed", "Declined."],
  [new Error("ETIMEDOUT"), "unknown", "ETIMEDOUT"],
  [{ status: 502 }, "unknown", '{"status":502}'],
  [undefined, "unknown", "undefined"],
])("by default, throwing %o is %s", async (thrown, status, error) => {
  const { refundOrder, shop } = await openShop();
  shop.behave = () => {
    throw thrown;
  };
  expect(toToolResult(await refundOrder(args))).toMatchObject({ status, error });
});

test.each([
  ["throws", () => null.status],
  ["answers nonsense", () => "fine"],
])("when classify %s, the reply counts as an error", async (_, classify) => {
  const { refundOrder, shop } = await openShop({ spec: { classify } });
  shop.behave = () => Promise.reject(new NotApplied("No."));
  expect(await refundOrder(args)).toMatchObject({
    status: "unknown",
    warnings: [expect.stringContaining("classify failed")],
  });
});

describe("reading", () => {
  test("when the read before fails, nothing runs", async () => {
    const { refundOrder, shop } = await openShop();
    shop.onRead = () => Promise.reject(new Error("503"));
    expect(await refundOrder(args)).toMatchObject({
      status: "blocked",
      next: "retry_later",
      reasons: [{ code: "read_failed" }],
    });
    expect(shop.calls).toBe(0);
  });

  test.each([
    ["the target is absent", { read: () => undefined }, "check that the target exists"],
    ["it gives NaN", { read: () => ({}) }, "refundedCents is NaN"],
    ["it gives nothing", { expect: () => {} }, "in parentheses"],
    ["it expects nothing", { expect: () => ({ lock: undefined }) }, "any state would match"],
    ["it is async", { expect: async () => ({}) }, "may not be async"],
  ])("when the expectation cannot be worked out because %s, nothing runs", async (_, effect, message) => {
    const { refundOrder, shop } = await openShop({ effect });
    expect((await refundOrder(args)).reasons).toMatchObject([
      { code: "invalid_effect", message: expect.stringContaining(message) },
    ]);
    expect(shop.calls).toBe(0);
  });

  test("settleMs polls a target that is slow to show a change", async () => {
    const { refundOrder, shop } = await openShop({ effect: { settleMs: HOUR } });
    shop.behave = ({ params }) => {
      let reads = 0;
      shop.onRead = () => ++reads === 3 && shop.apply(params);
    };
    expect((await refundOrder(args)).status).toBe("verified");
  });

  test("a create is read where its ref says, and a tool's reply alone earns nothing", async () => {
    const tickets = new Map();
    const reads = [];
    const create = defineEffect({
      type: "ticket.create",
      params: z.object({ title: z.string() }),
      read: (_, options) => reads.push(options) && tickets.get(options.ref),
      expect: ({ title }, before) => ({ title, created: before === null }),
    });
    const firewall = await open({ effects: [create], policy: { default: "allow" } });
    const tool = governed(
      firewall,
      { tool: "create", effect: create, ref: (made) => made.id },
      ({ title }) => {
        const made = { id: tickets.size + 7, title, created: true, at: new Date(0) };
        if (title !== "lie") tickets.set(String(made.id), made);
        return made;
      },
    );

    const first = await tool({ title: "real" }, { mission: "m" });
    expect(first).toMatchObject({ status: "verified", result: { at: new Date(0) } });
    expect(reads).toMatchObject([
      { ref: undefined, idempotencyKey: first.attemptId, context: { mission: "m" } },
      { ref: "7", idempotencyKey: first.attemptId },
    ]);
    expect(await tool({ title: "real" }, { mission: "m" })).toMatchObject({
      replayed: true,
      result: { at: "1970-01-01T00:00:00.000Z" },
    });
    expect((await tool({ title: "lie" })).status).toBe("mismatch");
  });

  test.each([
    ["restarts", (service) => service.pid++, "verified"],
    ["does nothing", () => {}, "mismatch"],
    ["restarts and then throws", (service) => service.pid++ && null.x, "verified"],
    ["breaks the check", (service) => Object.assign(service, { pid: "broken" }), "unverified"],
  ])("check says what a value cannot: a tool that %s", async (_, act, status) => {
    // The read hands out the live object, so the state before must have been copied.
    const service = { pid: 1 };
    const restart = defineEffect({
      type: "service.restart",
      params: z.object({}),
      read: () => service,
      check: (_, before, observed) => observed.pid.toFixed() !== before.pid.toFixed(),
    });
    const firewall = await open({ effects: [restart], policy: { default: "allow" } });
    expect(
      (await governed(firewall, { tool: "restart", effect: restart }, () => act(service))({})).status,
    ).toBe(status);
  });
});

describe("the caller's signal", () => {
  test("stops a call before its claim, and reaches the tool after it", async () => {
    const { refundOrder, shop, firewall } = await openShop();
    expect(codes(await refundOrder(args, { signal: AbortSignal.abort() }))).toEqual(["aborted"]);
    expect(await all(firewall.history())).toEqual([]);

    const controller = new AbortController();
    shop.behave = ({ signal }) => {
      controller.abort();
      signal.throwIfAborted();
    };
    expect((await refundOrder(args, { signal: controller.signal })).status).toBe("unknown");
  });

  test("between the claim and the tool makes the attempt failed, whatever classify says", async () => {
    const controller = new AbortController();
    const { refundOrder, shop } = await openShop({
      onEvent: () => controller.abort(),
      spec: { classify: () => "ok" },
    });
    expect((await refundOrder(args, { signal: controller.signal })).status).toBe("failed");
    expect(shop.calls).toBe(0);
  });
});

describe("history and onEvent", () => {
  test("each event is durable before onEvent sees it, and the claim is announced before the tool starts", async () => {
    const seen = [];
    const desk = await openShop({
      onEvent: async (event) => {
        const [stored] = await all(other.firewall.history({ after: event.seq - 1 }));
        seen.push({ event, stored, calls: desk.shop.calls });
      },
    });
    const other = await desk.worker();
    await desk.refundOrder(args);
    expect(seen.map(({ event, calls }) => [event.seq, event.type, calls])).toEqual([
      [1, "claimed", 0],
      [2, "settled", 1],
    ]);
    for (const { event, stored } of seen) expect(event).toEqual(stored);
  });

  test("a listener that throws gives a warning, and changes no outcome", async () => {
    const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
    const { refundOrder } = await openShop({ onEvent: () => Promise.reject(new Error("The log is full.")) });
    expect((await refundOrder(args)).status).toBe("verified");
    expect(warn).toHaveBeenCalledWith(expect.stringContaining("The log is full."), "SpragWarning");
    warn.mockRestore();
  });

  test("history is read in pages, by mission and from a cursor", async () => {
    const { firewall } = await openShop();
    for (let index = 1; index <= 410; index++)
      await firewall.note(`note ${index}`, { mission: index % 2 ? "odd" : "even" });
    expect((await all(firewall.history())).map(({ seq }) => seq)).toEqual(
      Array.from({ length: 410 }, (_, index) => index + 1),
    );
    expect(await all(firewall.history({ mission: "odd" }))).toHaveLength(205);
    expect(await all(firewall.history({ mission: "even", after: 407 }))).toMatchObject([
      { text: "note 408" },
      { text: "note 410" },
    ]);
  });
});

test("when the store is lost after dispatch, the error names the attempt, and a retry settles it", async () => {
  const { refundOrder, shop, firewall, worker, clock } = await openShop();
  shop.behave = async ({ params }) => {
    shop.apply(params);
    await firewall.close();
  };
  const error = await refundOrder(args).catch((thrown) => thrown);
  expect(error).toMatchObject({ name: "SpragError", code: "firewall_closed", mayHaveApplied: true });
  clock.advance(HOUR);
  expect(await (await worker()).refundOrder(args)).toMatchObject({
    status: "verified",
    attemptId: error.attemptId,
  });
  expect(shop.calls).toBe(1);
});
