import { createHash } from "node:crypto";
import { copyFileSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { calculateJwkThumbprint, compactVerify, createLocalJWKSet } from "jose";
import { owner, verifyChain, verifyPermit, verifyReceipt } from "sprag";
import { generateSigningKey } from "sprag/receipts";
import { describe, expect, test } from "vitest";
import { openShop, SECOND } from "../support/shop.js";
import { all, open, scratchFolder } from "../support/stores.js";

const args = { orderId: "A1", cents: 900 };
const sha256 = (text) => createHash("sha256").update(text).digest("hex");
const rejection = (promise) =>
  promise.then(
    () => "accepted",
    ({ code }) => code,
  );

test("jose verifies a receipt, which says what ran, on whose authority, and what was seen", async () => {
  const { refundOrder, firewall, clock } = await openShop();
  const { receipt, attemptId } = await refundOrder(args, { scope: "acme", mission: "m", actor: "desk" });
  const keys = await firewall.publicKeys();
  const { payload, protectedHeader } = await compactVerify(receipt, createLocalJWKSet(keys));
  expect(protectedHeader).toEqual({
    alg: "EdDSA",
    typ: "sprag-receipt+jws",
    kid: await calculateJwkThumbprint(keys.keys[0]),
  });
  expect(keys.keys[0]).not.toHaveProperty("d");
  expect(JSON.parse(new TextDecoder().decode(payload))).toEqual({
    v: 1,
    salt: expect.stringMatching(/^\w{20,}$/),
    ledger: firewall.ledgerId,
    scope: "acme",
    mission: "m",
    seq: 1,
    prev: null,
    actor: "desk",
    tool: "refund_order",
    effect: { type: "payment.refund", params: { order: "A1", cents: 900 }, targets: ["order/A1"] },
    fingerprint: sha256('{"params":{"cents":900,"order":"A1"},"type":"payment.refund"}'),
    authority: { kind: "rule", name: "small" },
    basis: { policy: 0 },
    attemptId,
    fence: 1,
    status: "verified",
    states: {
      before: sha256('{"paid":true,"refundedCents":0}'),
      expected: sha256('{"refundedCents":900}'),
      observed: sha256('{"paid":true,"refundedCents":900}'),
    },
    alreadyTrue: false,
    actuals: {},
    claimedAt: clock.now(),
    settledAt: clock.now(),
  });
});

test("verifyReceipt checks the effect, the scope and the status", async () => {
  const { refundOrder, firewall, refund, shop } = await openShop();
  const { receipt } = await refundOrder(args);
  shop.behave = () => "ok";
  const mismatch = (await refundOrder({ ...args, orderId: "B2" })).receipt;
  const keys = await firewall.publicKeys();
  const check = (jws, options) => rejection(verifyReceipt(jws, { keys, ...options }));

  expect(await check(receipt, { effect: refund({ order: "A1", cents: 900 }), scope: "default" })).toBe(
    "accepted",
  );
  expect(
    await check(receipt, { effect: { type: "payment.refund", params: { cents: 900, order: "A1" } } }),
  ).toBe("accepted");
  expect(await check(receipt, { effect: refund({ order: "A1", cents: 901 }) })).toBe("wrong_effect");
  expect(await check(receipt, { effect: refund({ order: "A1", cents: -1 }) })).toBe("wrong_effect");
  expect(await check(receipt, { scope: "other" })).toBe("wrong_scope");
  expect(await check(receipt, { efect: refund({ order: "A1", cents: 901 }) })).toBe("invalid_argument");
  expect(await check(receipt, { keys: await (await open()).publicKeys() })).toBe("unknown_key");
  expect(await check(mismatch)).toBe("status_not_accepted");
  expect(await check(mismatch, { accept: ["mismatch"] })).toBe("accepted");
});

test("verifyChain follows interleaved missions, and finds a gap, a swap, a repeat and a missing start", async () => {
  const { refundOrder, firewall } = await openShop();
  for (const [index, mission] of ["a", "b", "a", "a", "b"].entries())
    await refundOrder({ orderId: `O${index}`, cents: 1 }, { mission });
  const keys = await firewall.publicKeys();
  expect(await verifyChain(firewall.receipts(), { keys })).toMatchObject({
    count: 5,
    heads: [
      { mission: "a", seq: 3 },
      { mission: "b", seq: 2 },
    ],
  });
  const [first, second, third] = await all(firewall.receipts({ mission: "a" }));
  for (const broken of [
    [first, third],
    [first, third, second],
    [first, first],
    [second, third],
  ]) {
    expect(await rejection(verifyChain(broken, { keys }))).toBe("broken_chain");
  }
});

test("verifyChain finds a fork between two copies of a ledger", async () => {
  const folder = scratchFolder();
  const desk = await openShop();
  await (await desk.worker({ store: join(folder, "a.db") })).firewall.close();
  copyFileSync(join(folder, "a.db"), join(folder, "b.db"));
  const chains = [];
  for (const name of ["a", "b"]) {
    const { refundOrder } = await desk.worker({ store: join(folder, `${name}.db`) });
    chains.push([
      (await refundOrder({ orderId: name, cents: 1 })).receipt,
      (await refundOrder({ orderId: name, cents: 2 })).receipt,
    ]);
  }
  await expect(
    verifyChain([chains[0][0], chains[1][1]], { keys: await desk.firewall.publicKeys() }),
  ).rejects.toThrow("follows another");
});

test("an owner resolves with no signing key, and the next process that has one signs the receipt", async () => {
  const { refundOrder, firewall, shop, ledger } = await openShop();
  shop.behave = () => Promise.reject(new Error("timeout"));
  const { attemptId } = await refundOrder(args);
  const keyless = await open({ store: ledger.store });
  expect(await owner(keyless, "ana").resolve(attemptId, { applied: true })).toEqual({
    attemptId,
    status: "unverified",
  });
  expect(await rejection(all(keyless.receipts()))).toBe("signer_unavailable");

  await firewall.reconcile();
  const signed = await all(keyless.receipts());
  expect(await all(firewall.receipts())).toEqual(signed);
  const keys = await keyless.publicKeys();
  expect(keys.keys).toHaveLength(1);
  expect((await verifyChain(signed, { keys })).count).toBe(2);
});

test("receipts from before a new signing key still verify", async () => {
  const desk = await openShop();
  await desk.refundOrder(args);
  const { refundOrder, firewall } = await desk.worker({ signingKey: generateSigningKey() });
  await refundOrder({ ...args, cents: 1 });
  expect((await verifyChain(firewall.receipts(), { keys: await firewall.publicKeys() })).count).toBe(2);
});

describe("the key beside a SQLite file", () => {
  test("is made once with mode 0600, even when workers start together", async () => {
    const store = join(scratchFolder(), "sprag.db");
    const firewalls = await Promise.all([1, 2, 3].map(() => open({ store, policy: {} })));
    expect(statSync(`${store}.key`).mode & 0o777).toBe(0o600);
    expect((await firewalls[0].publicKeys()).keys).toMatchObject([
      { x: JSON.parse(readFileSync(`${store}.key`, "utf8")).x },
    ]);
  });

  test("is read as an editor saves it, is never quoted when it is damaged, and is not remade by an owner's process", async () => {
    const store = join(scratchFolder(), "sprag.db");
    await open({ store });
    const text = readFileSync(`${store}.key`, "utf8");
    writeFileSync(`${store}.key`, `\ufeff${text.replaceAll(",", ",\r\n")}`);
    await open({ store, policy: {} });
    writeFileSync(`${store}.key`, text.slice(0, -3));
    const error = await open({ store, policy: {} }).catch((thrown) => thrown);
    expect(error.code).toBe("invalid_key");
    expect(error.message).not.toContain(JSON.parse(text).d.slice(-8));
    rmSync(`${store}.key`);
    expect((await (await open({ store })).publicKeys()).keys).toHaveLength(1);
  });
});

test("a permit is for one effect and audience, is short-lived, and is no receipt", async () => {
  const { refundOrder, firewall, shop, refund, clock } = await openShop();
  shop.behave = (attempt) => shop.apply(attempt.params) && attempt.permit({ audience: "shop" });
  const { result: permit, receipt, attemptId } = await refundOrder(args);
  const keys = await firewall.publicKeys();
  const options = { keys, effect: refund({ order: "A1", cents: 900 }), audience: "shop", now: clock.now };
  expect(await verifyPermit(permit, options)).toMatchObject({ attemptId, fence: 1, scope: "default" });

  const check = (changes, jws = permit) => rejection(verifyPermit(jws, { ...options, ...changes }));
  expect(await check({ effect: refund({ order: "A1", cents: 9000 }) })).toBe("wrong_effect");
  expect(await check({ effect: undefined })).toBe("invalid_argument");
  expect(await check({ audience: "bank" })).toBe("wrong_audience");
  expect(await check({ audience: undefined })).toBe("wrong_audience");
  expect(await check({}, receipt)).toBe("wrong_type");
  expect(await rejection(verifyReceipt(permit, { keys }))).toBe("wrong_type");
  clock.advance(30 * SECOND);
  expect(await check({})).toBe("permit_expired");
});

test("of many receipts that are checked at once, just the forged ones are refused", async () => {
  const { refundOrder, firewall } = await openShop();
  const [one, other] = [
    await refundOrder({ orderId: "A1", cents: 1 }),
    await refundOrder({ orderId: "B2", cents: 2 }),
  ];
  const forged = one.receipt.replace(/[^.]+$/, other.receipt.split(".")[2]);
  const keys = await firewall.publicKeys();
  const checks = [one.receipt, forged, other.receipt, forged].map((jws) => verifyReceipt(jws, { keys }));
  expect((await Promise.allSettled(checks)).map(({ value, reason }) => value?.status ?? reason.code)).toEqual(
    ["verified", "bad_signature", "verified", "bad_signature"],
  );
});
