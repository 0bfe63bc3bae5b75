// verifyReceipt beside jose and a bare signature check, on one real receipt. Run `npm run build` first.
import assert from "node:assert/strict";
import { createPublicKey, verify } from "node:crypto";
import { compactVerify, createLocalJWKSet } from "jose";
import { z } from "zod";
import { sprag } from "./desk.js";
import { median } from "./rounds.js";

const { defineEffect, governed, openFirewall, verifyReceipt } = sprag;

const ROUNDS = Number(process.argv[2] ?? 15);
const PER_ROUND = 320;

const refund = defineEffect({
  type: "payment.refund",
  params: z.object({ order: z.string(), cents: z.number() }),
  target: ({ order }) => `order/${order}`,
  read: () => ({ refunded: true }),
  expect: () => ({ refunded: true }),
});
const firewall = await openFirewall({ store: ":memory:", effects: [refund], policy: { default: "allow" } });
const outcome = await governed(
  firewall,
  { tool: "refund", effect: refund },
  () => "ok",
)({ order: "A1", cents: 900 });
assert(outcome.status === "verified");
const { receipt } = outcome;
const keys = await firewall.publicKeys();
await firewall.close();

const jwks = createLocalJWKSet(keys);
const decoder = new TextDecoder();
const publicKey = createPublicKey({ key: { ...keys.keys[0] }, format: "jwk" });
const dot = receipt.lastIndexOf(".");
const [signed, signature] = [
  Buffer.from(receipt.slice(0, dot)),
  Buffer.from(receipt.slice(dot + 1), "base64url"),
];

/** Each has its key imported already, and gives the status. */
const contenders: Readonly<Record<string, () => Promise<string>>> = {
  verifyReceipt: async () => (await verifyReceipt(receipt, { keys })).status,
  jose: async () => {
    const { payload } = await compactVerify(receipt, jwks, { algorithms: ["EdDSA"] });
    return JSON.parse(decoder.decode(payload)).status;
  },
  "signature only": async () => (verify(null, signed, publicKey, signature) ? "verified" : "forged"),
};

interface Timing {
  readonly wallUs: number;
  readonly cpuUs: number;
}

async function round(check: () => Promise<string>, atOnce: number): Promise<Timing> {
  const [start, usage] = [performance.now(), process.cpuUsage()];
  async function worker(): Promise<void> {
    for (let done = 0; done < PER_ROUND / atOnce; done++) assert.equal(await check(), "verified");
  }
  await Promise.all(Array.from({ length: atOnce }, worker));
  const { user, system } = process.cpuUsage(usage);
  return { wallUs: ((performance.now() - start) * 1000) / PER_ROUND, cpuUs: (user + system) / PER_ROUND };
}

// jose verifies on the thread pool, so with many at once it can use more than one core.
for (const atOnce of [1, 32]) {
  const timings = new Map<string, Timing[]>(Object.keys(contenders).map((name) => [name, []]));
  // They take turns, so that drift hits all alike. The first rounds warm up.
  for (let index = -5; index < ROUNDS; index++) {
    for (const [name, check] of Object.entries(contenders)) {
      const timing = await round(check, atOnce);
      if (index >= 0) timings.get(name)?.push(timing);
    }
  }
  const of = (name: string, field: keyof Timing) =>
    median((timings.get(name) ?? []).map((timing) => timing[field]));
  console.log(`A receipt of ${receipt.length} bytes, ${atOnce} at once: medians of ${ROUNDS} rounds`);
  console.table(
    [...timings.keys()].map((name) => ({
      name,
      µs: Math.round(of(name, "wallUs")),
      "× jose": Number((of(name, "wallUs") / of("jose", "wallUs")).toFixed(2)),
      "CPU µs": Math.round(of(name, "cpuUs")),
      "CPU × jose": Number((of(name, "cpuUs") / of("jose", "cpuUs")).toFixed(2)),
    })),
  );
}
