// The console on a ledger with 1,000 waiting requests and 100,000 receipts, beside one with 30 and 300. Then its
// search among 100,000 missions, beside 300.
// Usage: tsx bench/console.ts [FOLDER [LARGE]]. The ledgers in a named folder are filled once, and kept.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { defineEffect, governed, openFirewall } from "sprag";
import { serveConsole } from "sprag/console";
import { z } from "zod";

const LARGE = Number(process.argv[3] ?? 100_000);
const SIZES = [
  { name: "small", requests: 30, receipts: 300 },
  { name: "large", requests: 1000, receipts: LARGE },
];
const FIRST_ORDER = 7_000_000;
const LANES = 100;
const API_ROUNDS = 41;
const PAGE_ROUNDS = 11;

type Size = (typeof SIZES)[number];

/** Half of the calls are in the mission "long", and the rest in fives. */
const inFives = (order: number): string => (order % 2 === 0 ? "long" : `ticket-${Math.floor(order / 10)}`);
/** Each has its own mission. Their names are of one length, so that a search has as many matches in either ledger. */
const apart = (order: number): string => `Ticket-T${String(order).padStart(6, "0")}`;

/** Real calls, many at once so that they share commits. */
async function fill(store: string, { requests, receipts }: Size, missionOf: typeof apart): Promise<void> {
  const refunded = new Set<number>();
  const refund = defineEffect({
    type: "payment.refund",
    params: z.object({ order: z.number(), cents: z.number() }),
    target: ({ order }) => `order/${order}`,
    read: ({ order }) => ({ refunded: refunded.has(order) }),
    expect: () => ({ refunded: true }),
  });
  const firewall = await openFirewall({
    store,
    effects: [refund],
    policy: {
      rules: [{ name: "small", effect: refund, action: "allow", when: ({ params }) => params.cents <= 5000 }],
    },
  });
  const refundOrder = governed(
    firewall,
    { tool: "refund_order", effect: refund },
    ({ order }) => void refunded.add(order),
  );
  let next = 0;
  async function lane(): Promise<void> {
    for (let order = next++; order < receipts + requests; order = next++) {
      const waits = order >= receipts;
      const mission = missionOf(order);
      const { status } = await refundOrder(
        { order: FIRST_ORDER + order, cents: waits ? 9000 : 100 },
        { mission },
      );
      if (status !== (waits ? "pending" : "verified")) throw new Error(`A call ended ${status}.`);
    }
  }
  await Promise.all(Array.from({ length: LANES }, lane));
  await firewall.close();
}

const kept = process.argv[2];
const folder = kept ?? mkdtempSync(join(tmpdir(), "sprag-bench-"));
mkdirSync(folder, { recursive: true });

async function serve(size: Size, missionOf: typeof apart) {
  const store = join(folder, `${size.name}-${missionOf.name}.db`);
  if (!existsSync(store)) await fill(store, size, missionOf);
  const firewall = await openFirewall({ store });
  const { url, close } = await serveConsole(firewall, { owner: "ana" });
  const [base, token] = url.split("#token=");
  async function get(path: string): Promise<Response> {
    const response = await fetch(`${base}api/${path}`, { headers: { authorization: `Bearer ${token}` } });
    if (!response.ok) throw new Error(`${path} gave ${response.status}.`);
    return response;
  }
  return { ...size, url, get, close: () => close().then(() => firewall.close()) };
}
type Served = Awaited<ReturnType<typeof serve>>;

const consoles: Served[] = [];
for (const size of SIZES) consoles.push(await serve(size, inFives));

/** Takes turns between the ledgers, so that a busy machine slows both alike, and prints each one's median. */
async function compare(
  what: string,
  rounds: number,
  work: (served: Served) => Promise<unknown>,
): Promise<void> {
  const times = consoles.map((): number[] => []);
  for (let round = 0; round <= rounds; round++) {
    for (const [index, served] of consoles.entries()) {
      const start = performance.now();
      await work(served);
      if (round > 0) times[index]?.push(performance.now() - start);
    }
  }
  const [small = 0, large = 0] = times.map((all) => all.sort((left, right) => left - right)[rounds >> 1]);
  console.log(
    `| ${what} | ${small.toFixed(1)} ms | ${large.toFixed(1)} ms | ${(large / small).toFixed(2)} |`,
  );
}

console.log(`Node ${process.versions.node}, ${cpus().length} cores of ${cpus()[0]?.model}\n`);
for (const { name, get, requests, receipts } of consoles) {
  let [waiting, pages, looks] = [0, 0, 0];
  for (let query: string | undefined = ""; query !== undefined; pages++) {
    const response = await get(`pending${query}`);
    waiting += ((await response.json()) as unknown[]).length;
    query = /<(.*)>/.exec(response.headers.get("link") ?? "")?.[1];
  }
  const start = performance.now();
  let proof = { complete: false, counts: { receipts: 0 } };
  for (; !proof.complete; looks++) proof = (await (await get("proof?mission=long")).json()) as typeof proof;
  const counted = proof.counts.receipts;
  if (waiting !== requests || counted !== receipts / 2)
    throw new Error(`The ${name} ledger is not as it should be.`);
  const ms = (performance.now() - start).toFixed(0);
  console.log(
    `${name}: ${waiting} requests in ${pages} pages. The first count of ${counted} receipts in one mission took ${looks} looks, ${ms} ms.`,
  );
}

console.log("\n| Median | Small | Large | Ratio |\n|---|---|---|---|");
const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
const page = await browser.newPage();
await compare("First screen in Chromium, until Approve is shown", PAGE_ROUNDS, async ({ url }) => {
  await page.goto(url);
  // Playwright's own waits poll, in steps that are as long as what is measured.
  await page.evaluate(`new Promise(function look(found) {
    document.querySelector(".decision .primary") ? found() : setTimeout(look, 1, found);
  })`);
});
await browser.close();

const lists = ["pending", "missions", "missions/recent", "timeline?mission=long", "unresolved", "mismatches"];
for (const path of ["summary", ...lists, "proof?mission=ticket-7", "proof?mission=long"])
  await compare(`GET /api/${path}`, API_ROUNDS, async ({ get }) => (await get(path)).json());

for (const { close } of consoles.splice(0)) await close();

console.log();
for (const size of SIZES) {
  const served = await serve(size, apart);
  consoles.push(served);
  const start = performance.now();
  await served.get("search?q=anything");
  const ms = (performance.now() - start).toFixed(0);
  console.log(
    `${size.name}: the first search, which indexes ${size.receipts + size.requests} missions, took ${ms} ms.`,
  );
}
console.log("\n| Median | Small | Large | Ratio |\n|---|---|---|---|");
for (const [what, q, expected] of [
  ["a target", "order/7000123", 1],
  ["the start of a param's value", "700012", 10],
  ["a mission's name", "ticket-t000123", 1],
  ["a word that every call has", "order", 25],
  ["no match", "nobody", 0],
] as const) {
  await compare(`Search for ${what}`, API_ROUNDS, async ({ get }) => {
    const found = (await (await get(`search?${new URLSearchParams({ q })}`)).json()) as unknown[];
    if (found.length !== expected)
      throw new Error(`"${q}" has ${found.length} matches, and not ${expected}.`);
  });
}

for (const { close } of consoles) await close();
if (kept === undefined) rmSync(folder, { recursive: true });
