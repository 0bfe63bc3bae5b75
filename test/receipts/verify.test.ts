import { readFileSync } from "node:fs";
import { compactVerify, createLocalJWKSet } from "jose";
import {
  verifyAuthority,
  verifyChain,
  verifyConsistency,
  verifyEvidence,
  verifyInclusion,
  verifyPermit,
  verifyReceipt,
} from "sprag/receipts";
import { describe, expect, test } from "vitest";
import { codeOf, digest, encode, receiptClaims, sha256, T0, testKey } from "./tokens.js";

const vectors = JSON.parse(readFileSync(new URL("vectors.json", import.meta.url), "utf8"));
const { keys, owners, receipts, checkpoints } = vectors;
const key = testKey(1);
const [good] = receipts;
const check = (jws, options = {}) => codeOf(verifyReceipt(jws, { keys, ...options }));

describe("the test vectors", () => {
  test.each(vectors.refused)("$why is $code", async ({ code, jws }) => {
    expect(await check(jws)).toBe(code);
  });

  test("that are good verify", async () => {
    const { permit, inclusion, consistency } = vectors;
    expect((await verifyChain(receipts, { keys })).heads.map(({ hash }) => hash)).toEqual(
      vectors.digests.slice(1),
    );
    expect(await verifyAuthority(await verifyReceipt(receipts[1], { keys }), { owners })).toHaveLength(1);
    const { jws, effect, audience, now } = permit;
    await verifyPermit(jws, { keys, effect, audience, now: () => now });
    const checkpoint = checkpoints[inclusion.checkpoint];
    await verifyInclusion(receipts[inclusion.receipt], { keys, checkpoint, proof: inclusion.proof });
    const { older, newer, proof } = consistency;
    await verifyConsistency(checkpoints[older], checkpoints[newer], { keys, proof });
    for (const [lines, count] of [
      [vectors.bundle, 3],
      [vectors.missionBundle, 2],
    ])
      expect(await verifyEvidence(lines.join("\n"), { keys, owners })).toMatchObject({ count, answers: 1 });
  });
});

test("a receipt fails when any one of its bytes is changed", async () => {
  const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  // The last character of each part has spare bits, so every other one is tried there.
  for (let index = 0; index < good.length; index++) {
    const isLast = (good[index + 1] ?? ".") === ".";
    const neighbour = alphabet[alphabet.indexOf(good[index]) ^ 1] ?? "A";
    for (const other of [...(isLast ? `${alphabet}=\n` : neighbour), "+"].filter(
      (one) => one !== good[index],
    )) {
      expect(await check(good.slice(0, index) + other + good.slice(index + 1))).toMatch(
        /^(token_|wrong_|unknown_|bad_|malleable_)/,
      );
    }
  }
});

test("what is no token, or is past the limit, is refused", async () => {
  expect(await check(undefined)).toBe("token_malformed");
  expect(await check(`${good}.x`)).toBe("token_malformed");
  expect(await check("a".repeat(40 * 2 ** 20 + 1))).toBe("token_too_large");
  expect(await check(key.token("receipt", `{"a":${"[".repeat(1e5)} ${"]".repeat(1e5)}}`))).toBe(
    "not_canonical",
  );
});

test("an effect that has no canonical form is not the receipt's", async () => {
  for (const params of [{ order: "\ud800" }, { cents: Number.POSITIVE_INFINITY }, { cents: 9n }, undefined])
    expect(await check(good, { effect: { type: "payment.send", params } })).toBe("wrong_effect");
});

describe("keys", () => {
  test("go by their own thumbprint, and not by their label", async () => {
    expect(await check(good, { keys: { keys: [{ ...testKey(9).jwk, kid: key.jwk.kid }] } })).toBe(
      "unknown_key",
    );
    expect(await check(good, { keys: { keys: [null, { kty: "RSA" }, { ...key.jwk, kid: "label" }] } })).toBe(
      "accepted",
    );
    expect(await check(good, { keys: Promise.resolve(keys) })).toBe("invalid_key");
  });

  test("may come from a function, which is asked only for a well-formed kid", async () => {
    const asked = [];
    const from = (found) => ({ keys: async (kid) => asked.push(kid) && found });
    expect(await check(good, from(key.jwk))).toBe("accepted");
    expect(await check(good, from(keys))).toBe("accepted");
    expect(await check(good, from(undefined))).toBe("unknown_key");
    expect(await check(good, from(testKey(9).jwk))).toBe("unknown_key");
    expect(await check(good, from({ ...key.jwk, revokedAt: T0 }))).toBe("key_revoked");
    expect(await check(key.token("receipt", receiptClaims(), { kid: "../other" }), from(keys))).toBe(
      "unknown_key",
    );
    expect(asked).toEqual(Array(5).fill(key.jwk.kid));
    const down = new Error("down");
    expect(await check(good, { keys: () => Promise.reject(down) })).toBe(down);
  });

  test("hold from notBefore through notAfter, and the stricter of two entries counts", async () => {
    const under = (...policies) =>
      check(good, { keys: { keys: policies.map((one) => ({ ...key.jwk, ...one })) } });
    const at = T0 + 5;
    expect(await under({ notBefore: at, notAfter: at })).toBe("accepted");
    expect(await under({ notBefore: at + 1 })).toBe("key_not_valid");
    expect(await under({}, { notAfter: at - 1 })).toBe("key_not_valid");
    expect(await under({}, { revokedAt: at + 1e9 })).toBe("key_revoked");
    expect(await under({ notAfter: "2020-01-01" })).toBe("invalid_key");
    expect(await check(good, { keys: { keys: [key.jwk], revoked: [key.jwk] } })).toBe("key_revoked");
  });

  test("that are revoked are refused by a JOSE library too", async () => {
    const { jws } = vectors.refused.find(({ code }) => code === "key_revoked");
    expect(await codeOf(compactVerify(good, createLocalJWKSet(keys)))).toBe("accepted");
    expect(await codeOf(compactVerify(jws, createLocalJWKSet(keys)))).toBe("ERR_JWKS_NO_MATCHING_KEY");
  });

  test("of small order, for which anyone can sign, verify nothing", async () => {
    const identity = Buffer.alloc(32).fill(1, 0, 1);
    const jwk = { crv: "Ed25519", kty: "OKP", x: encode(identity) };
    const kid = encode(sha256(JSON.stringify(jwk)));
    const [header, payload] = key.token("receipt", receiptClaims(), { kid }).split(".");
    const forged = `${header}.${payload}.${encode(Buffer.concat([identity, Buffer.alloc(32)]))}`;
    expect(await check(forged, { keys: { keys: [jwk] } })).toBe("bad_signature");
  });
});

test("a permit lasts a minute at most, whatever it says", async () => {
  const { effect } = vectors.permit;
  const jws = key.token("permit", {
    ...receiptClaims(),
    fingerprint: digest(effect),
    issuedAt: T0,
    expiresAt: T0 + 1e9,
  });
  const after = (ms) => codeOf(verifyPermit(jws, { keys, effect, now: () => T0 + ms }));
  expect([await after(59_999), await after(60_000)]).toEqual(["accepted", "permit_expired"]);
});
