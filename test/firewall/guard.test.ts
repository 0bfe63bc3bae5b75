import Database from "better-sqlite3";
import pg from "pg";
import {
  guard,
  memoryPermitStore,
  PERMIT_HEADER,
  PERMIT_TABLE_SQL,
  postgresPermitStore,
  redeemPermit,
  SpragError,
  sqlitePermitStore,
} from "sprag/receipts";
import { describe, expect, onTestFinished, test } from "vitest";
import { codeOf } from "../receipts/tokens.js";
import { HOUR, openShop, SECOND } from "../support/shop.js";
import { postgresUrl } from "../support/stores.js";

async function sqlStore() {
  if (!postgresUrl) return sqlitePermitStore(new Database(":memory:").exec(PERMIT_TABLE_SQL));
  const schema = `permits_${crypto.randomUUID().slice(0, 8)}`;
  const pool = new pg.Pool({ connectionString: postgresUrl, max: 4, options: `-c search_path=${schema}` });
  onTestFinished(() => pool.end());
  await pool.query(`create schema ${schema}; ${PERMIT_TABLE_SQL}`);
  return postgresPermitStore(pool);
}

const params = { order: "A1", cents: 900 };

/** A guarded target, and a way to get real permits that have not been sent to it yet. */
async function openTarget({ effect, store = memoryPermitStore(), ...options } = {}) {
  const { firewall, refundOrder, shop, clock } = await openShop({ effect });
  const keys = await firewall.publicKeys();
  const acted = [];
  const settings = { keys, store, audience: "shop", now: clock.now, ...options };
  const handle = guard(
    { ...settings, effect: async (request) => ({ type: "payment.refund", params: await request.json() }) },
    async (request, permitted) =>
      Response.json({ code: acted.push(permitted.effect.params) && "acted", body: await request.text() }),
  );
  const request = (permit, body = params) =>
    new Request("http://127.0.0.1/refunds", {
      method: "POST",
      headers: permit ? { [PERMIT_HEADER]: permit } : {},
      body: body.constructor === Object ? JSON.stringify(body) : body,
      duplex: "half",
    });
  async function send(permit, body?) {
    const response = await handle(request(permit, body));
    return `${response.status} ${(await response.json()).code}`;
  }
  async function permitsFor(
    { order, cents } = params,
    { audiences = ["shop"], lost = false, scope = undefined } = {},
  ) {
    const permits = [];
    shop.behave = async (attempt) => {
      for (const audience of audiences) permits.push(await attempt.permit({ audience }));
      if (lost) throw new Error("timed out");
      return shop.apply(attempt.params);
    };
    await refundOrder({ orderId: order, cents }, { scope });
    return permits;
  }
  return { handle, request, send, permitsFor, acted, clock, settings };
}

describe.each([
  ["in memory", memoryPermitStore],
  ["in SQL", sqlStore],
])("with a store %s", (_, newStore) => {
  test("of many requests at once, with any permit of one claim, one acts", async () => {
    const { send, permitsFor, acted } = await openTarget({ store: await newStore() });
    const permits = await permitsFor(params, { audiences: ["shop", "shop"] });
    const replies = await Promise.all(Array.from({ length: 12 }, (_, index) => send(permits[index % 2])));
    expect(replies.sort()).toEqual(["200 acted", ...Array(11).fill("409 permit_reused")]);
    expect(acted).toEqual([params]);
  });

  test("a later claim on a target makes an earlier one stale, but not on other targets or in other scopes", async () => {
    const { send, permitsFor } = await openTarget({ allScopes: true, store: await newStore() });
    const [elsewhere, later] = [
      { order: "B2", cents: 1 },
      { order: "A1", cents: 1 },
    ];
    const [[first], [second], [third]] = [
      await permitsFor(),
      await permitsFor(elsewhere),
      await permitsFor(later),
    ];
    const [foreign] = await permitsFor(params, { scope: "acme" });
    expect([
      await send(third, later),
      await send(first),
      await send(second, elsewhere),
      await send(foreign),
    ]).toEqual(["200 acted", "409 stale_fence", "200 acted", "200 acted"]);
  });

  test("a superseded worker is refused even when the effect has no target", async () => {
    const effect = { target: undefined, idempotent: { forMs: HOUR } };
    const { send, permitsFor } = await openTarget({ store: await newStore(), effect });
    const [[superseded], [resent]] = [await permitsFor(params, { lost: true }), await permitsFor()];
    expect([await send(resent), await send(superseded)]).toEqual(["200 acted", "409 stale_fence"]);
  });
});

test("pruning keeps what a live permit could meet", async () => {
  const store = await sqlStore();
  const { send, permitsFor, clock } = await openTarget({ store });
  const [permit] = await permitsFor();
  await send(permit);
  await store.prune(clock.now() + 60 * SECOND);
  expect(await send(permit)).toBe("409 permit_reused");
  await store.raise("other", 1, clock.now());
  await store.prune(clock.now() + HOUR);
  expect(await store.raise("other", 1, 0)).toBe(true);
});

test("a store in memory drops only what has run out", () => {
  const store = memoryPermitStore({ now: () => 10 });
  for (let index = 0; index < 1100; index++) store.raise(`k${index}`, 1, index);
  expect([store.raise("k9", 1, 20), store.raise("k10", 1, 20)]).toEqual([true, false]);
});

test("a refused request does not act, and does not use its permit up", async () => {
  const { handle, request, send, permitsFor, acted } = await openTarget({
    scope: "default",
    maxBodyBytes: 100,
  });
  const [permit, forBank] = await permitsFor(params, { audiences: ["shop", "bank"] });
  const [foreign] = await permitsFor(params, { scope: "acme" });
  const endless = () => new ReadableStream({ pull: (controller) => controller.enqueue(new Uint8Array(64)) });

  expect(await send(undefined, endless())).toBe("403 permit_missing");
  expect(await send("a.b.c", endless())).toBe("403 token_malformed");
  expect(await send(forBank)).toBe("403 wrong_audience");
  expect(await send(foreign)).toBe("403 wrong_scope");
  for (const body of [{ ...params, cents: 901 }, { ...params, to: "eve" }, "null", '{"order":"\\ud800"}'])
    expect(await send(permit, body)).toBe("403 wrong_effect");
  for (const body of ["{", endless()]) expect(await send(permit, body)).toBe("400 invalid_argument");
  expect(acted).toEqual([]);
  expect(await (await handle(request(permit))).json()).toEqual({
    code: "acted",
    body: JSON.stringify(params),
  });
});

test("a permit that runs out while its body trickles in is refused", async () => {
  const { send, permitsFor, clock } = await openTarget();
  const [permit] = await permitsFor();
  const pull = (controller) => {
    clock.advance(HOUR);
    controller.enqueue(Buffer.from(JSON.stringify(params)));
    controller.close();
  };
  expect(await send(permit, new ReadableStream({ pull }, { highWaterMark: 0 }))).toBe("403 permit_expired");
});

test("nothing acts when the store is down, or the effect function gives nothing", async () => {
  const store = { raise: () => Promise.reject(new Error("down")) };
  const { send, request, permitsFor, acted, settings } = await openTarget({ store });
  const [permit] = await permitsFor();
  expect(await codeOf(send(permit))).toBe("store_unavailable");
  const careless = guard({ ...settings, store: memoryPermitStore(), effect: () => undefined }, () =>
    acted.push(1),
  );
  expect((await careless(request(permit))).status).toBe(403);
  expect(acted).toEqual([]);
  expect(() => guard({ ...settings, store: undefined, effect: () => {} }, () => {})).toThrow("needs store");
});

test("redeemPermit does the same outside HTTP, and a permit stays small however large its params", async () => {
  const { permitsFor, settings } = await openTarget({ effect: { target: undefined } });
  const large = { order: "x".repeat(50_000), cents: 1 };
  const [permit] = await permitsFor(large);
  const redeem = (given) =>
    codeOf(redeemPermit(permit, { ...settings, effect: { type: "payment.refund", params: given } }));
  expect(permit.length).toBeLessThan(1000);
  expect([await redeem(params), await redeem(large), await redeem(large)]).toEqual([
    "wrong_effect",
    "accepted",
    "permit_reused",
  ]);
});

test("a body that is too long is refused when middleware has cloned the request", async () => {
  const { handle, request, permitsFor } = await openTarget({ maxBodyBytes: 100 });
  const [permit] = await permitsFor();
  const endless = new ReadableStream({ pull: (controller) => controller.enqueue(new Uint8Array(64)) });
  expect((await handle(request(permit, endless).clone())).status).toBe(400);
});

test("whatever the keys function throws is the target's own fault, and is not told to the caller", async () => {
  const failure = new SpragError("firewall_closed", "The firewall is closed.");
  const { send, permitsFor } = await openTarget({ keys: () => Promise.reject(failure) });
  const [permit] = await permitsFor();
  await expect(send(permit)).rejects.toBe(failure);
});
