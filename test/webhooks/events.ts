import { owner } from "sprag";
import { openLedger } from "sprag/ledger";
import { notifier } from "sprag/webhooks";
import { expect, onTestFinished, test, vi } from "vitest";
import { amend, decline, large, MINUTE, openDesk } from "../firewall/support-desk.js";
import { approve, DAY, deny, HOUR } from "../support/shop.js";
import { openEndpoint } from "./endpoint.js";

const ALL = [
  "request.pending",
  "request.answered",
  "request.escalated",
  "request.expired",
  "attempt.settled",
];

async function openNotified(options = {}, deskOptions = {}) {
  const desk = await openDesk(deskOptions);
  const endpoint = await openEndpoint();
  const senderWith = (more) => notifier(desk.firewall, { ...endpoint.target, ...more });
  const ask = (orderId, context = {}) => desk.refundOrder({ ...large, orderId }, context);
  /** What one round posts. */
  async function round(sender = senderWith({ events: ALL, ...options })) {
    const before = endpoint.posts.length;
    await sender.deliver();
    return endpoint.payloads().slice(before);
  }
  return { ...desk, endpoint, senderWith, ask, round };
}

const gist = (payloads) =>
  payloads.map(({ type, data }) => [type, data.answer ?? data.status].join(" ").trim());

/** What rests on the ledger, and so is run on each store. */
export function testEvents() {
  test("a request is told from its asking to its result, in order, each under an id of its own", async () => {
    const { ask, round, clock, lena, endpoint } = await openNotified();
    await round();
    const asked = await ask("A1");
    expect(gist(await round())).toEqual(["request.pending"]);
    clock.advance(30 * MINUTE);
    expect(await round()).toMatchObject([{ type: "request.escalated", data: { to: ["lena"] } }]);
    await approve(lena, asked);
    const { attemptId } = await ask("A1");
    const requestId = asked.request.id;
    expect(await round()).toMatchObject([
      { type: "request.answered", data: { requestId, answer: "approved", owner: "lena" } },
      {
        type: "attempt.settled",
        data: { requestId, attemptId, status: "verified", attempt: { result: { id: "re_1" } } },
      },
    ]);
    expect(await round()).toEqual([]);
    expect(new Set(endpoint.ids()).size).toBe(4);
  });

  test("each kind of answer is told once, and an approval only when it completes the quorum", async () => {
    const rules = [
      { name: "two", effect: "payment.refund", action: "ask", approvers: ["finance"], quorum: 2 },
    ];
    const { ask, round, ana, bob } = await openNotified({ events: ["request.answered"] }, { rules });
    await round();
    const both = await ask("A1");
    await approve(ana, both);
    await deny(ana, await ask("A2"));
    await decline(bob, await ask("A3"));
    const amended = await amend(ana, await ask("A4"), { cents: 40_000 });
    await approve(bob, both);
    expect((await round()).map(({ data }) => data)).toMatchObject([
      { answer: "denied", owner: "ana", reason: "Not this one." },
      { answer: "declined", owner: "bob", reason: "Not this one." },
      { answer: "amended", params: { cents: 40_000 }, amendedRequestId: amended.id },
      { answer: "approved", owner: "bob", requestId: both.request.id },
    ]);
  });

  test("a first round tells what has expired or lapsed with no process running", async () => {
    const { ask, round, clock, ana } = await openNotified({ events: ["request.expired"] });
    await ask("A1");
    await approve(ana, await ask("A2"));
    clock.advance(2 * DAY);
    expect(gist(await round())).toEqual(["request.expired expired", "request.expired lapsed"]);
  });

  test("an attempt that is settled twice is told twice, though the first post failed", async () => {
    const { refundOrder, shop, lena, round, endpoint, clock } = await openNotified();
    await round();
    shop.behave = () => Promise.reject(new Error("The line went dead."));
    const { attemptId } = await refundOrder({ orderId: "A1", cents: 100 });
    endpoint.answer = () => 500;
    await round();
    await lena.resolve(attemptId, { applied: false });
    endpoint.answer = () => 200;
    clock.advance(HOUR);
    expect(gist(await round())).toEqual(["attempt.settled unknown", "attempt.settled failed"]);
    expect(endpoint.ids()[1]).toBe(endpoint.ids()[0]);
  });

  test("a notifier with fewer events on the same URL skips none of another's", async () => {
    const { ask, ana, round, senderWith } = await openNotified();
    await round();
    await deny(ana, await ask("A1"));
    await ask("A2");
    expect(gist(await round(senderWith({})))).toEqual(["request.pending"]);
    expect(gist(await round())).toEqual(["request.answered denied"]);
  });

  test("with allScopes, a later tenant loses no event, and an earlier one's past is not told", async () => {
    const { ask, firewall, refundOrder, round, senderWith } = await openNotified({ allScopes: true });
    await refundOrder({ orderId: "A1", cents: 100 }, { scope: "old" });
    await ask("A2", { scope: "old" });
    expect(gist(await round())).toEqual(["request.pending"]);

    for (const scope of ["new", "newer"]) {
      await deny(owner(firewall, "ana", { scope }), await ask("A3", { scope }));
      await refundOrder({ orderId: scope, cents: 100 }, { scope });
    }
    const whole = ["request.answered denied", "attempt.settled verified"];
    // A notifier for that tenant alone shares the cursor, and must not start it at the end.
    expect(gist(await round(senderWith({ events: ALL, scope: "newer" })))).toEqual(whole);
    const told = await round();
    expect(gist(told)).toEqual(whole);
    expect(told.map(({ data }) => data.scope)).toEqual(["new", "new"]);
  });

  test("with allScopes, tenants take turns, and a failed post is tried again in a quiet one", async () => {
    const { ask, round, endpoint, clock } = await openNotified({ allScopes: true, events: undefined });
    await round();
    for (const order of ["A1", "A2"]) for (const scope of ["a", "b"]) await ask(order, { scope });
    endpoint.answer = () => 500;
    const scopes = (await round()).map(({ data }) => data.scope);
    expect(new Set(scopes.slice(0, 2)).size).toBe(2);
    endpoint.answer = () => 200;
    clock.advance(MINUTE);
    expect(await round()).toHaveLength(4);
  });

  test("an idle poll of all scopes writes nothing, and makes as many reads with 60 scopes as with 2", async () => {
    const { ledger, worker, endpoint } = await openNotified();
    const store = await openLedger(ledger.store);
    onTestFinished(() => store.close());
    const { firewall } = await worker({ store });
    const sender = notifier(firewall, { ...endpoint.target, events: ALL, allScopes: true });
    async function idlePoll(scopes) {
      await Promise.all(
        Array.from({ length: scopes }, (_, at) => firewall.note("Hello.", { scope: `s${at}` })),
      );
      await sender.deliver();
      const spies = ["read", "write"].map((method) => vi.spyOn(store.dialect, method).mockClear());
      await sender.deliver();
      return spies.map((spy) => spy.mock.calls.length);
    }
    const few = await idlePoll(2);
    expect(few).toEqual([4, 0]);
    expect(await idlePoll(60)).toEqual(few);
  });
}
