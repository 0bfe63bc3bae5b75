import { NotApplied, owner } from "sprag";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { approve, DAY, HOUR } from "../support/shop.js";
import { amend, large, largeRefunds, MINUTE, openDesk, refusal } from "./support-desk.js";

const statuses = (outcomes) => outcomes.map(({ status }) => status);

test("makes each approved call once, in order, and leaves the others", async () => {
  const { refundOrder, issueCredit, ana, firewall, shop, clock } = await openDesk();
  for (const orderId of ["B", "A", "made"]) {
    await approve(ana, await refundOrder({ ...large, orderId }));
    clock.advance(1);
  }
  await refundOrder({ ...large, orderId: "made" });
  await refundOrder({ ...large, orderId: "waits" });
  await approve(ana, await issueCredit({ ref: "another tool's", dollars: 900 }));
  const told = [];
  const run = () =>
    firewall.runApproved({
      tools: { refundOrder, plain: () => {} },
      onOutcome: (_, { args }) => told.push(args.orderId),
    });
  expect(statuses(await run())).toEqual(["verified", "verified"]);
  clock.advance(HOUR);
  expect(await run()).toEqual([]);
  expect(told).toEqual(["B", "A"]);
  expect(shop.refunds.map(({ order }) => order)).toEqual(["made", "B", "A"]);
});

test("several workers make each call once between them, and tell of it once", async () => {
  const { refundOrder, worker, shop, firewall } = await openDesk();
  for (let n = 0; n < 30; n++) {
    const scope = `tenant-${n % 3}`;
    const { request } = await refundOrder({ ...large, orderId: `${n}` }, { scope, mission: `m${n % 5}` });
    await approve(owner(firewall, "ana", { scope }), { request });
  }
  const workers = await Promise.all([1, 2, 3].map(() => worker()));
  expect(await firewall.runApproved({ tools: [refundOrder] })).toEqual([]);
  const outcomes = await Promise.all(
    workers.map((one) => one.firewall.runApproved({ tools: [one.refundOrder], allScopes: true })),
  );
  expect(statuses(outcomes.flat())).toEqual(Array(30).fill("verified"));
  expect(shop.calls).toBe(30);
});

test("decides by today's facts, and tries a blocked call again", async () => {
  const frozen = { name: "frozen", effect: "*", action: "deny", when: ({ facts }) => facts.frozen === true };
  const { refundOrder, ana, firewall } = await openDesk({ rules: [largeRefunds, frozen] });
  await approve(ana, await refundOrder(large, { facts: { frozen: false } }));
  const run = (facts) => firewall.runApproved({ tools: [refundOrder], facts });
  await expect(run(() => Promise.reject(new Error("The CRM is down.")))).rejects.toThrow("The CRM is down.");
  expect(statuses(await run(async () => ({ frozen: true })))).toEqual(["blocked"]);
  expect(statuses(await run())).toEqual(["verified"]);
});

test("asks again, once, if the target has changed, and runs nothing after an approval's time", async () => {
  const { refundOrder, ana, firewall, shop, clock } = await openDesk();
  const run = async () => statuses(await firewall.runApproved({ tools: [refundOrder] }));
  await approve(ana, await refundOrder(large));
  shop.apply({ order: "A1", cents: 1 });
  expect([await run(), await run()]).toEqual([["pending"], []]);
  await approve(ana, { request: (await ana.pending())[0] });
  clock.advance(DAY);
  expect([await run(), shop.calls]).toEqual([[], 0]);
});

describe("a worker that has been overtaken", () => {
  /** `meanwhile` happens after the worker has found the request, and before it claims. */
  async function overtaken(meanwhile) {
    const desk = await openDesk();
    const { refundOrder, ana, firewall, shop, clock } = desk;
    const { id } = await approve(ana, await refundOrder(large));
    await ana.grant({ effect: "payment.refund", maxUses: 9, until: clock.now() + 9 * DAY });
    const facts = async () => void (await meanwhile(desk, id));
    return [await firewall.runApproved({ tools: [refundOrder], facts }), await ana.pending(), shop.calls];
  }

  test("by a withdrawal neither asks again nor runs on a grant", async () =>
    expect(await overtaken(({ firewall }, id) => firewall.withdraw(id))).toEqual([[], [], 0]));

  test("by the approval's lapse does neither", async () =>
    expect(await overtaken(({ clock }) => clock.advance(2 * DAY))).toEqual([[], [], 0]));

  test("by another, whose call failed, does not make it again", async () => {
    const fail = ({ shop, firewall, refundOrder }) => {
      shop.behave = () => Promise.reject(new NotApplied("Declined."));
      return firewall.runApproved({ tools: [refundOrder] });
    };
    expect(await overtaken(fail)).toEqual([[], [], 1]);
  });
});

describe("an amended call", () => {
  test("that waits behind an unknown attempt is not tried at every poll", async () => {
    const { refundOrder, ana, firewall, shop } = await openDesk();
    const asked = await refundOrder(large);
    shop.behave = () => Promise.reject(new Error("502"));
    await refundOrder({ ...large, cents: 100 });
    await amend(ana, asked, { cents: 100 });
    const stop = new AbortController();
    const facts = vi.fn();
    const running = firewall.runApproved({ tools: [refundOrder], facts, signal: stop.signal, pollMs: 1 });
    await expect.poll(() => facts).toHaveBeenCalled();
    await approve(ana, await refundOrder({ ...large, orderId: "next" }));
    await expect.poll(() => shop.calls).toBe(2);
    stop.abort();
    await running;
    expect(facts.mock.calls.filter(([{ amends }]) => amends)).toHaveLength(1);
  });

  test.each([
    ["runs on the arguments of argsFor", undefined, "verified"],
    ["does not run without them", {}, "blocked"],
    ["does not run on arguments that give another effect", { argsFor: () => large }, "blocked"],
    ["does not run if argsFor throws", { argsFor: () => JSON.parse("{") }, "blocked"],
  ])("%s", async (_, spec, status) => {
    const { refundOrder, ana, firewall, shop } = await openDesk(spec && { spec });
    await amend(ana, await refundOrder(large), { cents: 40_000 });
    const outcomes = await firewall.runApproved({ tools: [refundOrder] });
    expect(statuses(outcomes)).toEqual([status]);
    if (status === "blocked") expect(outcomes[0].reasons).toMatchObject([{ field: "argsFor" }]);
    expect(shop.refunds).toEqual(status === "blocked" ? [] : [{ order: "A1", cents: 40_000 }]);
  });
});

describe("after a worker has died", () => {
  async function killedIn(desk, step) {
    await approve(desk.ana, await desk.refundOrder(large));
    const { behave } = desk.shop;
    await new Promise((reached) => {
      const hang = () => new Promise(reached);
      if (step === "tool") desk.shop.behave = hang;
      desk.firewall.runApproved({ tools: [desk.refundOrder], onOutcome: hang });
    });
    await desk.firewall.close();
    desk.shop.behave = behave;
    const { firewall, refundOrder } = await desk.worker();
    const run = async () => statuses(await firewall.runApproved({ tools: [refundOrder] }));
    expect(await run()).toEqual([]);
    desk.clock.advance(MINUTE);
    return [await run(), await run(), desk.shop.refunds.length];
  }

  test("before it told its host, another tells", async () =>
    expect(await killedIn(await openDesk(), "onOutcome")).toEqual([["verified"], [], 1]));

  test("in the tool, another says that it is unknown", async () =>
    expect(await killedIn(await openDesk(), "tool")).toEqual([["unknown"], [], 0]));

  test("in the tool of an idempotent effect, another sends it again", async () =>
    expect(await killedIn(await openDesk({ effect: { idempotent: { forMs: DAY } } }), "tool")).toEqual([
      ["verified"],
      [],
      1,
    ]));
});

test("with a signal it goes on until that aborts, past a host that throws", async () => {
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  const { refundOrder, ana, firewall, clock } = await openDesk();
  const stop = new AbortController();
  const onOutcome = vi
    .fn(() => stop.abort())
    .mockImplementationOnce(() => Promise.reject(new Error("The chat is down.")));
  const running = firewall.runApproved({ tools: [refundOrder], signal: stop.signal, pollMs: 5, onOutcome });
  await approve(ana, await refundOrder(large));
  await expect
    .poll(() => warn.mock.calls)
    .toMatchObject([[expect.stringContaining("The chat is down."), "SpragWarning"]]);
  clock.advance(MINUTE);
  expect(await running).toMatchObject([{ replayed: false }, { status: "verified", replayed: true }]);
});

describe("a slow tool", () => {
  const patiently = { timeout: 20_000, interval: 5 };

  /** A worker whose tool does not answer for an order that starts with "slow", until `release`. */
  async function openWorker() {
    const { refundOrder, ana, firewall, shop, clock } = await openDesk();
    const [started, told, stop] = [[], [], new AbortController()];
    let release: () => void;
    const released = new Promise((resolve) => (release = resolve));
    shop.behave = async ({ params }) => {
      started.push(params.order);
      if (params.order.startsWith("slow")) await released;
      return shop.apply(params);
    };
    const onOutcome = (_, { args }) => told.push(args.orderId);
    const running = firewall.runApproved({ tools: [refundOrder], signal: stop.signal, pollMs: 1, onOutcome });
    onTestFinished(() => {
      stop.abort();
      release();
      return running;
    });
    async function approveIn(mission, orderId) {
      await approve(ana, await refundOrder({ ...large, orderId }, { mission }));
      clock.advance(1);
    }
    return { started, told, stop, release, running, approveIn };
  }

  test("holds up the later calls of its own mission, and of no other", async () => {
    const { started, told, release, approveIn } = await openWorker();
    await approveIn("one", "slow");
    await expect.poll(() => started, patiently).toEqual(["slow"]);
    await approveIn("one", "second");
    await approveIn("one", "third");
    await approveIn("two", "quick");
    await expect.poll(() => told, patiently).toEqual(["quick"]);
    expect(started).toEqual(["slow", "quick"]);
    release();
    await expect.poll(() => told, patiently).toEqual(["quick", "slow", "second", "third"]);
  });

  test("is one of at most eight, which are finished after an abort while no other starts", async () => {
    const { started, stop, release, running, approveIn } = await openWorker();
    for (let n = 0; n < 12; n++) await approveIn(`m${n}`, `slow-${n}`);
    await expect.poll(() => started.length, patiently).toBe(8);
    stop.abort();
    release();
    expect(statuses(await running)).toEqual(Array(8).fill("verified"));
    expect(started).toHaveLength(8);
  });
});

test("refuses tools that it could not use", async () => {
  const { firewall, worker } = await openDesk();
  for (const tools of [[], [() => {}], [(await worker()).refundOrder], undefined])
    await expect(firewall.runApproved({ tools })).rejects.toMatchObject(refusal("invalid_argument"));
});
