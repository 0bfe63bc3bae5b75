// Writes vectors.json, which is part of the format's promise: add to it, and never change what is there.
// Run: npx tsx test/receipts/write-vectors.ts
import { writeFileSync } from "node:fs";
import canonicalize from "canonicalize";
import {
  bundleOf,
  chained,
  checkpointClaims,
  digest,
  encode,
  lineOf,
  receiptClaims,
  rootOf,
  sealed,
  T0,
  testKey,
} from "./tokens.js";

const [key, retired, revoked, stranger, ana] = [1, 2, 3, 4, 5].map(testKey);
const place = { v: 1, ledger: "led_test", scope: "default" };

const large = receiptClaims({ params: { order: "Å€😀", cents: 90_000 }, attemptId: "att_2", fence: 3 });
const approval = { requestId: "req_1", digest: digest("request"), owner: "ana" };
const answer = ana.token("answer", {
  ...place,
  ...approval,
  action: "approve",
  mission: large.mission,
  fingerprint: large.fingerprint,
  nonce: "n1",
  issuedAt: T0 - 10,
  expiresAt: T0 + 86_400_000,
});
const list = chained([
  receiptClaims(),
  { ...large, authority: { kind: "answer", ...approval }, answers: [answer] },
  receiptClaims({ mission: "ticket-8", attemptId: "att_3", fence: 5 }),
]);
const [first] = list;
const receipts = list.map((claims) => key.token("receipt", claims));
const leaf = (index) => rootOf([digest(list[index])]);
const text = canonicalize(first);
const [header, payload, signature] = receipts[0].split(".");

function withOrderAdded() {
  const bytes = Buffer.from(signature, "base64url");
  const order = 2n ** 252n + 27742317777372353535851937790883648493n;
  const scalar = BigInt(`0x${Buffer.from(bytes.subarray(32)).reverse().toString("hex")}`) + order;
  return encode(
    Buffer.concat([
      bytes.subarray(0, 32),
      Buffer.from(scalar.toString(16).padStart(64, "0"), "hex").reverse(),
    ]),
  );
}

const withHeader = (changes) => key.token("receipt", first, changes);
const withText = (changed) => key.token("receipt", changed);
const spareBitSet = String.fromCharCode(signature.charCodeAt(85) + 1);

const refused = [
  ["token_malformed", "two parts", `${header}.${payload}`],
  ["token_malformed", "padding", `${receipts[0]}==`],
  ["token_malformed", "a payload that is an array", withText("[]")],
  ["token_malformed", "no status", withText({ ...first, status: undefined })],
  ["token_too_large", "a header over 1 KiB", withHeader({ kid: "k".repeat(1024) })],
  ["wrong_algorithm", "alg none", `${withHeader({ alg: "none" }).split(".")[0]}.${payload}.`],
  ["wrong_algorithm", "alg HS256", withHeader({ alg: "HS256" })],
  ["wrong_type", "a permit's typ", key.token("permit", first)],
  ["critical_header", "crit", withHeader({ crit: ["b64"], b64: true })],
  ["unknown_header", "a key in the header", stranger.token("receipt", first, { jwk: stranger.jwk })],
  [
    "duplicate_key",
    "alg twice",
    withHeader(`{"alg":"none","alg":"EdDSA","kid":"${key.jwk.kid}","typ":"sprag-receipt+jws"}`),
  ],
  [
    "duplicate_key",
    "status twice, once escaped",
    withText(text.replace('"status"', '"st\\u0061tus":"failed","status"')),
  ],
  ["duplicate_key", "a param twice", withText(text.replace('"cents"', '"cents":1,"cents"'))],
  ["malleable_signature", "the group's order added to S", `${header}.${payload}.${withOrderAdded()}`],
  ["malleable_signature", "a spare bit set", receipts[0].slice(0, -1) + spareBitSet],
  ["unknown_key", "another key", stranger.token("receipt", first)],
  [
    "bad_signature",
    "another key under a trusted kid",
    stranger.token("receipt", first, { kid: key.jwk.kid }),
  ],
  ["bad_signature", "a changed amount", `${header}.${encode(text.replace("900", "901"))}.${signature}`],
  ["not_canonical", "keys out of order", withText(JSON.stringify(first))],
  ["not_canonical", "900 as 9e2", withText(text.replace(":900,", ":9e2,"))],
  ["not_canonical", "a lone surrogate", withText(text.replace("ticket-7", "\\ud800"))],
  ["unknown_version", "version 2", withText({ ...first, v: 2 })],
  ["key_revoked", "dated before its key was revoked", revoked.token("receipt", first)],
  ["key_not_valid", "dated after its key's notAfter", retired.token("receipt", first)],
  ["status_not_accepted", "a mismatch", withText({ ...first, status: "mismatch" })],
].map(([code, why, jws]) => ({ code, why, jws }));

const { type, params, targets } = first.effect;
const { mission, attemptId, fence, fingerprint } = first;
const permit = {
  ...place,
  mission,
  attemptId,
  fence,
  fingerprint,
  effect: { type, targets },
  audience: "payments",
};
const head = { ...place, mission, seq: 2, hash: digest(list[1]), issuedAt: T0 + 1000 };

const vectors = {
  keys: {
    keys: [key.jwk, { ...retired.jwk, notAfter: T0 }],
    revoked: [{ ...revoked.jwk, revokedAt: T0 + 60_000 }],
  },
  owners: { ana: ana.jwk },
  receipts,
  digests: list.map(digest),
  refused,
  permit: {
    jws: key.token("permit", { ...permit, issuedAt: T0, expiresAt: T0 + 30_000 }),
    effect: { type, params },
    audience: "payments",
    now: T0 + 1,
  },
  checkpoints: [1, 2, 3].map((size) => key.token("checkpoint", checkpointClaims(list.slice(0, size)))),
  inclusion: { receipt: 1, checkpoint: 2, proof: { index: 1, path: [leaf(0), leaf(2)] } },
  consistency: { older: 0, newer: 2, proof: { path: [leaf(1), leaf(2)] } },
  bundle: bundleOf(key, list, { answers: [answer] }),
  missionBundle: sealed(key, [
    lineOf("head", key.token("head", head)),
    lineOf("receipt", receipts[0]),
    lineOf("receipt", receipts[1], true),
    lineOf("answer", answer),
  ]),
};

writeFileSync(new URL("vectors.json", import.meta.url), `${JSON.stringify(vectors, null, 2)}\n`);
