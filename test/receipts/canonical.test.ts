import canonicalize from "canonicalize";
import fc from "fast-check";
import { verifyReceipt } from "sprag/receipts";
import { expect, test } from "vitest";
import { codeOf, receiptClaims, testKey } from "./tokens.js";

const key = testKey(1);

/** Checks a receipt that has this JSON text as one more claim. */
function checkWith(json) {
  const payload = canonicalize({ ...receiptClaims(), extra: "HERE" }).replace('"HERE"', () => json);
  return codeOf(verifyReceipt(key.token("receipt", payload), { keys: { keys: [key.jwk] } }));
}

test.each([
  ['{"10":1,"9":2}', "accepted"],
  ['{"9":2,"10":1}', "not_canonical"],
  ['{"!":1,"0":2}', "accepted"],
  ['{"0":2,"!":1}', "not_canonical"],
  ['[[{"b":1,"a":2}]]', "not_canonical"],
  ['{"__proto__":{"b":1,"a":2}}', "not_canonical"],
  ['{"a":1,"a":1}', "duplicate_key"],
  ['"\\\\ud800"', "accepted"],
  ['"\\ud800"', "not_canonical"],
  ['{"\\udc00":1}', "not_canonical"],
  ["1e999", "not_canonical"],
  ["-0", "not_canonical"],
])("a claim written as %s is %s", async (json, code) => {
  expect(await checkWith(json)).toBe(code);
});

test("of two spellings of a claim, only that of RFC 8785 is accepted", async () => {
  const property = fc.asyncProperty(fc.jsonValue({ maxDepth: 3 }), async (value) => {
    const [canonical, plain] = [canonicalize(value), JSON.stringify(value)];
    expect(await checkWith(canonical)).toBe("accepted");
    if (plain !== canonical) expect(await checkWith(plain)).toBe("not_canonical");
  });
  await fc.assert(property, { seed: 8785, numRuns: 200 });
});
