import { createPrivateKey, sign } from "node:crypto";
import { generateSigningKey, verifyChain, verifyPermit, verifyReceipt } from "sprag";
import { expect, test } from "vitest";
import { gate, openShop } from "../support/shop.js";
import { all, open, sqlOn } from "../support/stores.js";
import { publicOf } from "./signed-shop.js";

const args = { orderId: "A1", cents: 900 };
const signWith = (key) => async (message) => sign(null, message, createPrivateKey({ key, format: "jwk" }));

/** Set `kms.behave` to change what the signer does. */
async function openWithKms(options = {}) {
  const key = generateSigningKey();
  const kms = { behave: signWith(key), mend: () => Object.assign(kms, { behave: signWith(key) }) };
  const signingKey = { publicKey: publicOf(key), sign: (message) => kms.behave(message) };
  const desk = await openShop({ signingKey, ...options });
  const signatures = async () =>
    (await sqlOn(desk.ledger.store, "select signature from receipts")).map((row) => row.signature);
  return { ...desk, kms, signatures, keys: await desk.firewall.publicKeys() };
}

test("a key that is held elsewhere signs permits, and receipts once their settlement is committed", async () => {
  const { refundOrder, shop, refund, kms, keys, signatures } = await openWithKms({ now: undefined });
  const { behave } = kms;
  const seen = [];
  kms.behave = async (message) => {
    seen.push(await signatures());
    return behave(message);
  };
  shop.behave = async (attempt) => {
    await verifyPermit(await attempt.permit(), { keys, effect: refund(attempt.params) });
    return shop.apply(attempt.params);
  };
  const { receipt } = await refundOrder(args);
  await verifyReceipt(receipt, { keys });
  expect(seen).toEqual([[], [null]]);
  expect((await refundOrder(args)).receipt).toBe(receipt);
  expect(seen).toHaveLength(2);
});

test.each([
  ["is down", () => Promise.reject(new Error("503")), "503"],
  ["hangs", () => new Promise(() => {}), "within 20 ms"],
  ["has another key", signWith(generateSigningKey()), "by its publicKey"],
  ["gives text", async () => "c2ln", "by its publicKey"],
])("if it %s, the settlement stands, and a retry replays it signed", async (_, behave, text) => {
  const { refundOrder, shop, kms, keys, signatures, worker } = await openWithKms({
    signerTimeoutMs: text.includes("ms") ? 20 : undefined,
  });
  kms.behave = behave;
  const error = await refundOrder(args).catch((thrown) => thrown);
  const { attemptId } = error;
  const failure = {
    code: "signer_unavailable",
    attemptId: expect.stringMatching(/^att_/),
    mayHaveApplied: true,
  };
  expect(error).toMatchObject({ ...failure, message: expect.stringContaining(text) });
  await expect(refundOrder(args)).rejects.toMatchObject({ ...failure, attemptId });
  expect(await signatures()).toEqual([null]);

  kms.mend();
  const retry = await (await worker({ signerTimeoutMs: undefined })).refundOrder(args);
  expect(retry).toMatchObject({ status: "verified", replayed: true, attemptId, result: { id: "re_1" } });
  expect(await verifyReceipt(retry.receipt, { keys })).toMatchObject({ attemptId });
  expect(shop.calls).toBe(1);
});

test("a slow signer holds up no other call on the target, and reconcile signs what an outage left", async () => {
  const { refundOrder, kms, keys, firewall, signatures } = await openWithKms();
  const [asked, outage] = [gate(), gate()];
  kms.behave = async () => {
    asked.open();
    throw await outage.promise;
  };
  const slow = refundOrder(args).catch(({ code }) => code);
  await asked.promise;
  kms.mend();
  expect((await refundOrder({ ...args, cents: 1 })).status).toBe("verified");
  outage.open(new Error("503"));
  expect(await slow).toBe("signer_unavailable");

  await firewall.reconcile();
  expect(await signatures()).not.toContain(null);
  expect((await verifyChain(await all(firewall.receipts()), { keys })).count).toBe(2);
});

test("a local key signs inside the settlement's commit", async () => {
  const seen = [];
  const desk = await openShop({
    async onEvent({ type }) {
      if (type === "settled")
        seen.push(...(await sqlOn(desk.ledger.store, "select signature from receipts")));
    },
  });
  const { receipt } = await desk.refundOrder(args);
  expect(seen).toEqual([{ signature: receipt.split(".")[2] }]);
});

test.each([
  { sign: async () => new Uint8Array(64) },
  { publicKey: publicOf(generateSigningKey()) },
  "key",
  null,
])("a signingKey of %o is refused", async (signingKey) => {
  await expect(open({ signingKey })).rejects.toMatchObject({ code: "invalid_key" });
});
