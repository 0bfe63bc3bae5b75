import { createHash, createPrivateKey, createPublicKey, sign } from "node:crypto";
import canonicalize from "canonicalize";

// Tokens made as docs/receipts.md describes them, with none of Sprag's own code.

export const encode = (text) => Buffer.from(text).toString("base64url");
export const sha256 = (...parts) =>
  createHash("sha256")
    .update(Buffer.concat(parts.map((part) => Buffer.from(part))))
    .digest();
export const digest = (value) => sha256(canonicalize(value)).toString("hex");
export const claimsOf = (jws) => JSON.parse(Buffer.from(jws.split(".")[1], "base64url").toString());

/** The error's code, or "accepted". */
export const codeOf = (promise) =>
  promise.then(
    () => "accepted",
    (error) => error.code ?? error,
  );

/** A key whose seed is 32 times one byte. */
export function testKey(byte) {
  const seed = Buffer.alloc(32, byte);
  const der = Buffer.concat([Buffer.from("302e020100300506032b657004220420", "hex"), seed]);
  const key = createPrivateKey({ key: der, format: "der", type: "pkcs8" });
  const { kty, crv, x } = createPublicKey(key).export({ format: "jwk" });
  const kid = encode(sha256(canonicalize({ crv, kty, x })));
  return {
    jwk: { kty, crv, x, kid, alg: "EdDSA", use: "sig" },
    privateJwk: { kty, crv, x, d: encode(seed) },
    /** `claims` and `header` may be text, which is signed as it is. */
    token(kind, claims, header = {}) {
      const text = (value) => (typeof value === "string" ? value : canonicalize(value));
      const whole =
        typeof header === "string" ? header : { alg: "EdDSA", kid, typ: `sprag-${kind}+jws`, ...header };
      const input = `${encode(text(whole))}.${encode(text(claims))}`;
      return `${input}.${encode(sign(null, Buffer.from(input), key))}`;
    },
  };
}

export const T0 = Date.parse("2027-01-04T08:00:00Z");

export function receiptClaims({
  type = "payment.send",
  params = { order: "A1", cents: 900 },
  ...others
} = {}) {
  return {
    v: 1,
    ledger: "led_test",
    scope: "default",
    mission: "ticket-7",
    attemptId: "att_1",
    fence: 1,
    effect: { type, params, targets: ["order/A1"] },
    fingerprint: digest({ type, params }),
    seq: 1,
    prev: null,
    tool: "pay",
    authority: { kind: "default" },
    basis: { policy: 0 },
    status: "verified",
    states: { before: digest(null), expected: digest({ paid: true }), observed: digest({ paid: true }) },
    alreadyTrue: false,
    actuals: {},
    claimedAt: T0,
    settledAt: T0 + 5,
    ...others,
  };
}

/** Gives each its `seq` and `prev` within its mission. */
export function chained(list) {
  const last = new Map();
  return list.map((claims) => {
    const before = last.get(claims.mission);
    last.set(claims.mission, {
      ...claims,
      seq: (before?.seq ?? 0) + 1,
      prev: before ? digest(before) : null,
    });
    return last.get(claims.mission);
  });
}

const split = (count) => 2 ** Math.ceil(Math.log2(count) - 1);

/** MTH of RFC 6962, section 2.1, over digests in hex. */
export function rootOf(digests) {
  if (digests.length === 0) return sha256().toString("hex");
  if (digests.length === 1) return sha256([0], Buffer.from(digests[0], "hex")).toString("hex");
  const halves = [digests.slice(0, split(digests.length)), digests.slice(split(digests.length))];
  return sha256([1], ...halves.map((half) => Buffer.from(rootOf(half), "hex"))).toString("hex");
}

export const checkpointClaims = (list) => ({
  v: 1,
  ledger: "led_test",
  scope: "default",
  size: list.length,
  root: rootOf(list.map(digest)),
  issuedAt: T0 + 1000,
});

export const lineOf = (type, jws, last?) => canonicalize({ type, jws, last: last || undefined });

/** The lines with a seal after them. */
export function sealed(key, lines) {
  const hash = lines.reduce((soFar, line) => sha256(soFar + line).toString("hex"), "");
  const claims = { v: 1, ledger: "led_test", scope: "default", hash, issuedAt: T0 + 1000 };
  return [...lines, lineOf("seal", key.token("seal", claims))];
}

/** The lines of a scope's bundle. */
export function bundleOf(key, list, { receiptKey = key, answers = [] } = {}) {
  const isLast = (claims) => list.findLast(({ mission }) => mission === claims.mission) === claims;
  return sealed(key, [
    lineOf("checkpoint", key.token("checkpoint", checkpointClaims(list))),
    ...list.map((claims) => lineOf("receipt", receiptKey.token("receipt", claims), isLast(claims))),
    ...answers.map((jws) => lineOf("answer", jws)),
  ]);
}
