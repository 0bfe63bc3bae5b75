import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createWriteStream, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream/promises";
import { fileURLToPath } from "node:url";
import { defineEffect, exportBundle, governed, openFirewall } from "sprag";
import { PERMIT_HEADER, verifyEvidence } from "sprag/receipts";
import { z } from "zod";
import { workFolder } from "../work-folder.js";

const params = z.object({ order: z.string(), cents: z.number().int().positive() });
type Payment = z.infer<typeof params>;

const payment = defineEffect({
  type: "payment.send",
  params,
  target: ({ order }) => `order/${order}`,
  read: async ({ order }) => (await list<Payment>(payments)).find((paid) => paid.order === order) ?? null,
  expect: ({ cents }) => ({ cents }),
  idempotent: { forMs: 3_600_000 },
});

const folder = workFolder();
const firewall = await openFirewall({
  store: join(folder, "sprag.db"),
  effects: [payment],
  policy: { default: "allow" },
});
const keys = await firewall.publicKeys();
writeFileSync(join(folder, "keys.json"), JSON.stringify(keys));

/** Starts a service in a process of its own, with only the public keys, and gives its address. */
async function start(name: string): Promise<string> {
  const file = fileURLToPath(new URL(`${name}.ts`, import.meta.url));
  const child = spawn(process.execPath, [...process.execArgv, file, join(folder, "keys.json")], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  for await (const address of createInterface(child.stdout)) return address;
  throw new Error(`The ${name} service did not start.`);
}

const [payments, shipping]: [string, string] = await Promise.all([start("payments"), start("shipping")]);

async function list<Item>(service: string): Promise<Item[]> {
  return (await fetch(service)).json() as Promise<Item[]>;
}

/** Posts, prints the reply, and stops the example unless it is the one that is `due`. */
async function post(what: string, due: string, url: string, init: RequestInit): Promise<void> {
  const response = await fetch(url, { method: "POST", ...init });
  const { code = "accepted" } = (await response.json()) as { code?: string };
  console.log(`  ${what.padEnd(58)} ${response.status} ${code}`);
  assert.equal(code, due);
}

const send = (what: string, due: string, body: Payment, permit?: string) =>
  post(what, due, payments, {
    body: JSON.stringify(body),
    headers: permit ? { [PERMIT_HEADER]: permit } : {},
  });

const ship = (what: string, due: string, order: string, receipt: string) =>
  post(what, due, `${shipping}/${order}`, { body: receipt });

/** Makes one governed payment, whose tool is `tool`, and gives its receipt. */
async function pay(args: Payment, due: string, tool: (permit: string) => unknown): Promise<string> {
  const governedTool = governed(firewall, { tool: "pay", effect: payment }, async (_args, attempt) =>
    tool(await attempt.permit({ audience: "payments" })),
  );
  const outcome = await governedTool(args, { mission: `order-${args.order}` });
  assert(outcome.status === due && "receipt" in outcome, JSON.stringify(outcome));
  return outcome.receipt;
}

console.log("The payments service acts only on a permit.");
const a1 = { order: "A1", cents: 4200 };
await send("A1: a direct call, around the firewall", "permit_missing", a1);
const paidA1 = await pay(a1, "verified", async (permit) => {
  await send("A1: its permit, with a changed amount", "wrong_effect", { ...a1, cents: 420_000 }, permit);
  await send("A1: its permit", "accepted", a1, permit);
  await send("A1: the same request again", "permit_reused", a1, permit);
});

// The first worker's request is held up in the network. The firewall sends the attempt again, under a higher fence.
const b2 = { order: "B2", cents: 9900 };
let heldUp = "";
await pay(b2, "unknown", (permit) => {
  heldUp = permit;
  throw new Error("The request timed out.");
});
const paidB2 = await pay(b2, "verified", (permit) =>
  send("B2: the worker that took over", "accepted", b2, permit),
);
await send("B2: the superseded worker's request, arriving late", "stale_fence", b2, heldUp);

const c3 = { order: "C3", cents: 15 };
const underpaid = await pay(c3, "verified", (permit) =>
  send("C3: a payment of too little", "accepted", c3, permit),
);
const unpaid = await pay(
  { order: "D4", cents: 700 },
  "mismatch",
  () => "The tool says that it paid, and did not.",
);

console.log("\nThe shipping service releases an order only on a verified receipt for its exact payment.");
await ship("A1: its receipt", "accepted", "A1", paidA1);
await ship("B2: the receipt of A1", "wrong_effect", "B2", paidA1);
await ship("B2: its receipt", "accepted", "B2", paidB2);
await ship("C3: a receipt for too little", "wrong_effect", "C3", underpaid);
await ship("D4: a receipt whose status is mismatch", "status_not_accepted", "D4", unpaid);

const paid = (await list<Payment>(payments)).map(({ order, cents }) => `${order} ${cents}`);
console.log(`\nPaid: ${paid.join(", ")}. Released: ${(await list(shipping)).join(", ")}.`);

console.log("\nAn auditor checks the bundle offline.");
const bundle = join(folder, "audit.jsonl");
await pipeline(exportBundle(firewall), createWriteStream(bundle));
await firewall.close();
const { summary, proved } = await verifyEvidence(readFileSync(bundle), { keys, complete: true });
console.log([summary, ...proved].map((line) => `  ${line}`).join("\n"));

// The services stop when this process does.
process.exit();
