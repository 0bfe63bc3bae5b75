import {
  guard,
  memoryPermitStore,
  PERMIT_HEADER,
  redeemPermit,
  verifyInclusion,
  verifyPermit,
  verifyReceipt,
} from "sprag/receipts";
import { describe, expect, test } from "vitest";
import { checkpointClaims, codeOf, receiptClaims, T0, testKey } from "./tokens.js";

const key = testKey(1);
const keys = { keys: [key.jwk] };
const effect = { type: "payment.send", params: { order: "A1", cents: 900 } };
const receipt = (scope) => key.token("receipt", receiptClaims({ scope }));
const permit = (scope) => key.token("permit", receiptClaims({ scope, issuedAt: T0, expiresAt: T0 + 1000 }));
const now = () => T0;

describe.each(
  Object.entries({
    verifyReceipt: (scope, options) => verifyReceipt(receipt(scope), options),
    verifyInclusion(scope, options) {
      const checkpoint = key.token("checkpoint", { ...checkpointClaims([receiptClaims({ scope })]), scope });
      return verifyInclusion(receipt(scope), { ...options, checkpoint, proof: { index: 0, path: [] } });
    },
    verifyPermit: (scope, options) => verifyPermit(permit(scope), { ...options, now }),
    redeemPermit: (scope, options) =>
      redeemPermit(permit(scope), { ...options, now, store: memoryPermitStore() }),
    async guard(scope, options) {
      const handle = guard(
        { ...options, now, store: memoryPermitStore(), effect: () => effect },
        () => new Response(),
      );
      const response = await handle(
        new Request("http://127.0.0.1/", { headers: { [PERMIT_HEADER]: permit(scope) } }),
      );
      if (!response.ok) throw await response.json();
    },
  }),
)("%s", (_, check) => {
  test.each([
    ["default", {}, "accepted"],
    ["acme", {}, "wrong_scope"],
    ["acme", { allScopes: false }, "wrong_scope"],
    ["acme", { scope: "acme" }, "accepted"],
    ["default", { scope: "acme" }, "wrong_scope"],
    ["acme", { allScopes: true }, "accepted"],
    ["acme", { allScopes: true, scope: "acme" }, "invalid_argument"],
  ])("a token of the scope %s, with %j: %s", async (scope, options, code) => {
    expect(await codeOf(check(scope, { keys, effect, ...options }))).toBe(code);
  });
});

test("with no effect, a receipt of any scope is read", async () => {
  expect((await verifyReceipt(receipt("acme"), { keys })).scope).toBe("acme");
});

test("RFC 9864's name for the algorithm is accepted, in a key and in a header", async () => {
  const named = { keys: [{ ...key.jwk, alg: "Ed25519" }] };
  for (const alg of ["EdDSA", "Ed25519"])
    expect(await codeOf(verifyReceipt(key.token("receipt", receiptClaims(), { alg }), { keys: named }))).toBe(
      "accepted",
    );
  expect(await codeOf(verifyReceipt(key.token("receipt", receiptClaims(), { alg: "Ed448" }), { keys }))).toBe(
    "wrong_algorithm",
  );
});
