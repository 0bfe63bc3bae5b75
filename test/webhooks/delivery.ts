import { notifier } from "sprag/webhooks";
import { expect, test } from "vitest";
import { approve, deny, gate, HOUR, openShop, SECOND } from "../support/shop.js";
import { openEndpoint } from "./endpoint.js";

/** A shop, an endpoint, and a notifier between them that has run once. */
export async function openDesk(options = {}) {
  const desk = await openShop(options);
  const endpoint = await openEndpoint();
  const sender = notifier(desk.firewall, endpoint.target);
  await sender.deliver();
  const ask = (orderId, context = {}, more = {}) =>
    desk.refundOrder({ orderId, cents: 9000, ...more }, context);
  const restarted = async (more = {}) =>
    notifier((await desk.worker()).firewall, { ...endpoint.target, ...more });
  return { ...desk, endpoint, sender, ask, restarted };
}

/** What rests on the ledger, and so is run on each store. */
export function testDelivery() {
  test("each request is posted once, in order, and nothing else is", async () => {
    const { ask, refundOrder, sender, endpoint } = await openDesk();
    const first = await ask("A1");
    await refundOrder({ orderId: "A2", cents: 100 });
    const second = await ask("A3");
    await ask("A1");
    await ask("A4", { scope: "another" });
    await sender.deliver();
    expect(await sender.deliver()).toEqual([]);
    expect(endpoint.requestIds()).toEqual([first.request.id, second.request.id]);
  });

  test("a new endpoint is told of what waits, and not of what was answered", async () => {
    const { ask, ana, firewall, sender } = await openDesk();
    await approve(ana, await ask("A1"));
    const waiting = await ask("A2");
    await sender.deliver();
    const late = await openEndpoint();
    await notifier(firewall, late.target).deliver();
    expect(late.requestIds()).toEqual([waiting.request.id]);
  });

  test("a failure is tried again after a restart, under the same id, at longer and longer intervals", async () => {
    const { ask, clock, endpoint, restarted } = await openDesk();
    await ask("A1");
    endpoint.answer = () => 500;
    const sender = await restarted();
    const waits = [];
    for (let tries = 1; tries <= 10; tries++) {
      const [delivery] = await sender.deliver();
      expect(delivery).toMatchObject({ tries, delivered: false, status: 500 });
      waits.push(delivery.retryInMs);
      clock.advance(delivery.retryInMs - 1);
      expect(await sender.deliver()).toEqual([]);
      clock.advance(1);
    }
    expect(waits.slice(0, 7)).toEqual(waits.slice(0, 7).toSorted((a, b) => a - b));
    expect(waits[0]).toBeLessThanOrEqual(5 * SECOND);
    expect(Math.round(waits[9] / (600 * SECOND))).toBe(1);

    endpoint.answer = () => 200;
    expect(await (await restarted()).deliver()).toMatchObject([{ tries: 11, delivered: true }]);
    expect(new Set(endpoint.ids()).size).toBe(1);
    clock.advance(HOUR);
    expect(await sender.deliver()).toEqual([]);
  });

  test("one request that is always refused holds back no other, and is dropped once it is answered", async () => {
    const { ask, ana, clock, sender, endpoint } = await openDesk();
    endpoint.answer = ({ body }) => (body.includes("A1") ? 400 : 200);
    const refused = await ask("A1");
    await ask("A2");
    expect(await sender.deliver()).toMatchObject([{ delivered: false }, { delivered: true }]);
    await deny(ana, refused);
    clock.advance(HOUR);
    expect(await sender.deliver()).toEqual([]);
  });

  test("a request reworded during its post is posted again, with its new digest and a new id", async () => {
    const { ask, clock, sender, endpoint } = await openDesk();
    const first = await ask("A1");
    let reworded: unknown;
    endpoint.answer = async () => {
      reworded = await ask("A1", {}, { note: "Please." });
      // Another notifier reads the new wording, and fails, before this post is recorded.
      endpoint.answer = () => 503;
      await sender.deliver();
      return 200;
    };
    await sender.deliver();
    endpoint.answer = () => 200;
    clock.advance(HOUR);
    await sender.deliver();
    expect(endpoint.payloads().map(({ data }) => data.request.digest)).toEqual(
      [first, reworded, reworded].map(({ request }) => request.digest),
    );
    expect(new Set(endpoint.ids()).size).toBe(2);
  });

  test("two notifiers share the work, and neither posts what the other holds", async () => {
    const { ask, sender, endpoint, restarted } = await openDesk();
    const asked = [];
    for (let order = 0; order < 12; order++) asked.push((await ask(`A${order}`)).request.id);
    const both = gate();
    endpoint.answer = () => {
      if (endpoint.posts.length === 2) both.open(200);
      return both.promise;
    };
    const other = await restarted();
    await Promise.all([sender.deliver(), other.deliver()]);
    expect(endpoint.requestIds().toSorted()).toEqual(asked.toSorted());
  });

  test("a notifier that outlasts its lease cannot undo the next one's", async () => {
    const { ask, clock, sender, endpoint } = await openDesk();
    await ask("A1");
    const [arrived, release] = [gate(), gate()];
    endpoint.answer = () => {
      arrived.open();
      return release.promise;
    };
    const slow = sender.deliver();
    await arrived.promise;
    clock.advance(31 * SECOND);
    endpoint.answer = () => [429, { "retry-after": "600" }];
    expect(await sender.deliver()).toMatchObject([{ tries: 2, retryInMs: 600 * SECOND }]);
    release.open(500);
    await slow;
    clock.advance(599 * SECOND);
    expect(await sender.deliver()).toEqual([]);
  });

  test("a request behind several pages of other history is found", async () => {
    const { ask, firewall, sender, endpoint } = await openDesk();
    await Promise.all(Array.from({ length: 205 }, () => firewall.note("Looking.")));
    const { request } = await ask("A1");
    await sender.deliver();
    expect(endpoint.requestIds()).toEqual([request.id]);
  });
}
