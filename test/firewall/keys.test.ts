import { statSync } from "node:fs";
import { openFirewallOn } from "@sprag/builtins";
import { systemRuntime } from "@sprag/core";
import { generateSigningKey, governed, revokeKey, rotateKey, verifyChain, verifyReceipt } from "sprag";
import { expect, onTestFinished, test } from "vitest";
import { DAY, HOUR, openShop, SECOND } from "../support/shop.js";
import { all, open, postgresUrl } from "../support/stores.js";
import { publicOf } from "./signed-shop.js";

const order = (orderId) => ({ orderId, cents: 900 });
const kidOf = ({ receipt }) => JSON.parse(Buffer.from(receipt.split(".")[0], "base64url").toString()).kid;

/** A worker that stays up, and whose sense of passing time is the shop's clock. */
async function longRunning({ ledger, clock, refund, shop }, overrides = {}) {
  const options = {
    ...ledger,
    effects: [refund],
    policy: { default: "allow" },
    now: clock.now,
    leaseMs: 9 * DAY,
    ...overrides,
  };
  const firewall = await openFirewallOn({ ...systemRuntime, elapsed: clock.now }, options);
  onTestFinished(() => firewall.close());
  const tool = governed(firewall, { tool: "refund", effect: refund }, (_, attempt) => shop.behave(attempt));
  return (id) => tool({ order: id, cents: 900 });
}

test("old receipts verify after a rotation, and the old key signs only through its grace", async () => {
  const desk = await openShop();
  const { firewall, clock, worker, shop } = desk;
  const stale = await longRunning(desk);
  const first = await desk.refundOrder(order("A"));
  const next = generateSigningKey();
  const { current, retired } = await rotateKey(firewall, { to: next, graceMs: HOUR });
  expect(retired).toMatchObject([{ kid: kidOf(first), notAfter: clock.now() + HOUR }]);
  expect(current).not.toHaveProperty("d");

  clock.advance(HOUR);
  expect(kidOf(await stale("B"))).toBe(kidOf(first));
  clock.advance(1);
  await expect(stale("C")).rejects.toMatchObject({ code: "signer_unavailable" });
  expect(shop.refunds).toHaveLength(2);
  await expect(worker()).rejects.toMatchObject({ code: "key_not_valid" });
  await expect(rotateKey(firewall, { to: desk.ledger.signingKey })).rejects.toMatchObject({
    code: "invalid_key",
  });

  expect(kidOf(await (await worker({ signingKey: next })).refundOrder(order("C")))).toBe(current.kid);
  const keys = await firewall.publicKeys();
  expect(keys.keys).toEqual(expect.arrayContaining([current, ...retired]));
  expect((await verifyChain(await all(firewall.receipts()), { keys })).count).toBe(3);
});

test("a settlement that outlasts its key is kept, and the next key signs it", async () => {
  const desk = await openShop();
  const { firewall, clock, shop } = desk;
  const stale = await longRunning(desk);
  const next = generateSigningKey();
  shop.behave = async ({ params }) => {
    await rotateKey(firewall, { to: publicOf(next), graceMs: HOUR });
    clock.advance(2 * HOUR);
    return shop.apply(params);
  };
  await expect(stale("A")).rejects.toMatchObject({ code: "signer_unavailable", mayHaveApplied: true });
  const retry = await (await desk.worker({ signingKey: next })).refundOrder(order("A"));
  expect(retry.replayed).toBe(true);
  await verifyReceipt(retry.receipt, { keys: await firewall.publicKeys() });
});

test("a rotation from a machine whose clock is behind cuts off no receipt", async () => {
  const { refundOrder, ledger, clock } = await openShop();
  const { receipt } = await refundOrder(order("A"), { scope: "acme" });
  const behind = await open({ store: ledger.store, now: () => clock.now() - 9 * DAY });
  await rotateKey(behind, { to: generateSigningKey() });
  await verifyReceipt(receipt, { keys: await behind.publicKeys() });
});

test("a revoked key verifies nothing, opens nothing, and stops signing within a minute", async () => {
  const desk = await openShop();
  const { firewall, clock, shop } = desk;
  const stale = await longRunning(desk);
  const outcome = await stale("A");
  const revoked = await revokeKey(firewall, kidOf(outcome));
  clock.advance(60 * SECOND);
  expect(await revokeKey(firewall, kidOf(outcome))).toEqual(revoked);

  const keys = await firewall.publicKeys();
  expect(keys).toEqual({ keys: [], revoked: [revoked] });
  await expect(verifyReceipt(outcome.receipt, { keys })).rejects.toMatchObject({ code: "key_revoked" });
  await expect(desk.worker()).rejects.toMatchObject({ code: "key_revoked" });
  await expect(stale("B")).rejects.toMatchObject({ code: "signer_unavailable" });
  await expect(desk.refundOrder(order("B"))).rejects.toMatchObject({ code: "signer_unavailable" });
  expect(shop.refunds).toHaveLength(1);
  await expect(revokeKey(firewall, "none")).rejects.toMatchObject({ code: "not_found" });
});

test.skipIf(postgresUrl)(
  "the key beside a SQLite file is replaced, and a running worker takes it up",
  async () => {
    const desk = await openShop({ signingKey: undefined });
    const running = await longRunning(desk, { signingKey: undefined });
    await running("A");
    const { current } = await rotateKey(desk.firewall);
    expect(statSync(`${desk.ledger.store}.key`).mode & 0o777).toBe(0o600);
    desk.clock.advance(2 * DAY);
    expect(kidOf(await running("B"))).toBe(current.kid);
    const keys = await desk.firewall.publicKeys();
    expect((await verifyChain(desk.firewall.receipts(), { keys })).count).toBe(2);
  },
);

test("a rotation that would strand workers is refused, and changes nothing", async () => {
  const { firewall } = await openShop();
  const before = await firewall.publicKeys();
  await expect(rotateKey(firewall)).rejects.toThrow("no key file of its own");
  await expect(rotateKey(firewall, { to: generateSigningKey(), graceMs: 0 })).rejects.toThrow(
    "a minute or more",
  );
  expect(await firewall.publicKeys()).toEqual(before);
});
