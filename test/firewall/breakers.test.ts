import { NotApplied, toToolResult } from "sprag";
import { expect, test } from "vitest";
import { codes, gate, openShop, SECOND } from "../support/shop.js";

const BEHAVIOURS = {
  ok: (shop) => (attempt) => shop.apply(attempt.params),
  error: () => () => Promise.reject(new Error("502")),
  mismatch: () => () => "ok",
  refusal: () => () => Promise.reject(new NotApplied("Declined.")),
};

async function openBreaker(options = {}) {
  const breakers = [{ name: "shop", effect: "payment.*", failures: 3, coolDown: "10s", ...options }];
  const desk = await openShop({ policy: { default: "allow", breakers } });
  let orders = 0;
  const call = (behaviour = "ok", { tool = desk.refundOrder, ...context } = {}) => {
    desk.shop.behave = typeof behaviour === "function" ? behaviour : BEHAVIOURS[behaviour](desk.shop);
    return tool({ orderId: `O${orders++}`, cents: 1 }, context);
  };
  const play = async (...behaviours) => {
    for (const behaviour of behaviours) await call(behaviour);
  };
  return { ...desk, call, play };
}

test("six calls to a tool that always fails reach it three times, in whichever worker", async () => {
  const { call, worker, shop, clock } = await openBreaker();
  let last: unknown;
  for (let index = 0; index < 6; index++) last = await call("error", { tool: (await worker()).refundOrder });
  expect(shop.calls).toBe(3);
  expect(last).toMatchObject({
    decision: "REPLAN",
    reasons: [{ code: "breaker", name: "shop", retryAt: clock.now() + 10 * SECOND }],
  });
  expect(toToolResult(last)).toMatchObject({ blocked_by: "shop", next: "retry_later" });
});

test.each([
  [["error", "mismatch", "error"], false, "blocked"],
  [["error", "error", "ok", "error", "error"], false, "verified"],
  [["refusal", "refusal", "refusal"], false, "verified"],
  [["error", "error", "refusal", "error"], false, "blocked"],
  [["refusal", "refusal", "refusal"], true, "blocked"],
])("after %j with refusals %s, a call is %s", async (behaviours, refusals, status) => {
  const { call, play } = await openBreaker({ refusals });
  await play(...behaviours);
  expect((await call()).status).toBe(status);
});

test.each([
  ["ok", "verified"],
  ["error", "blocked"],
])("after the cool-down one trial passes; if it is %s, the next call is %s", async (result, status) => {
  const { call, play, clock, shop } = await openBreaker();
  await play("error", "error", "error");
  clock.advance(10 * SECOND);
  const [started, finish] = [gate(), gate()];
  const trial = call(async (attempt) => {
    started.open();
    await finish.promise;
    return BEHAVIOURS[result](shop)(attempt);
  });
  await started.promise;
  clock.advance(20 * SECOND);
  expect(codes(await call())).toEqual(["breaker"]);
  finish.open();
  await trial;
  expect((await call()).status).toBe(status);
});

test("a lost trial does not hold the breaker half-open", async () => {
  const { call, play, clock } = await openBreaker();
  await play("error", "error", "error");
  clock.advance(10 * SECOND);
  const started = gate();
  void call(() => new Promise(() => started.open()));
  await started.promise;
  clock.advance((await call()).reasons[0].retryAt - clock.now());
  expect((await call()).status).toBe("verified");
});

test("an owner's resolve does not close a breaker, and per keeps circuits apart", async () => {
  const { call, ana } = await openBreaker({ failures: 1, per: "actor" });
  await ana.resolve((await call("error", { actor: "a" })).attemptId, { applied: true });
  expect([(await call("ok", { actor: "a" })).status, (await call("ok", { actor: "b" })).status]).toEqual([
    "blocked",
    "verified",
  ]);
});
