// A call, an answer and a close in a scope with many grants, requests and denials, beside one with few.
// Usage: node --import tsx bench/crowded-scope.ts [postgres://…]
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { ApprovalRequest, Outcome } from "sprag";
import { z } from "zod";
import { openDesk, SMALL_CENTS, sprag } from "./desk.js";
import { heading, interleaved, median, microsACall, ratio, scratchFolder } from "./rounds.js";

const [FEW, MANY] = [100, 10_000];
const ROUNDS = { rounds: 15, warmUp: 3 };
const EACH_ROUND = 20;
const CALLS_ON_ONE_TARGET = 2000;
const LARGE = SMALL_CENTS + 1;

const folder = scratchFolder();
const id = () => randomUUID().slice(-12);
const url = process.argv[2];
const newStore = () => ({
  store: url ? `${url}?sprag_schema=bench_${id()}` : join(folder, `${id()}.db`),
  signingKey: sprag.generateSigningKey(),
});

function requestOf(outcome: Outcome): ApprovalRequest {
  if (outcome.status !== "pending") throw new Error(`A call was ${outcome.status}.`);
  return outcome.request;
}

/** All of it is in the mission that the calls use, or holds everywhere, so that no mission narrows a search. */
async function crowd(size: number) {
  const desk = await openDesk(newStore());
  const ana = sprag.owner(desk.firewall, "ana");
  const ask = async (mission?: string, order = id()) =>
    requestOf(await desk.refund(order, LARGE, { mission }));
  const deny = ({ id, digest }: ApprovalRequest, options = {}) =>
    ana.deny(id, { digest, reason: "No.", ...options });
  const grant = (order: string) =>
    ana.grant({
      effect: "payment.refund",
      where: { order: { equals: order }, cents: { max: LARGE } },
      maxUses: 1,
      until: Date.now() + 86_400_000,
    });
  let denials = 0;
  const denyOne = async () => {
    const order = id();
    const cover = [undefined, "target", { order: { equals: order } }][denials++ % 3];
    await deny(await ask(undefined, order), { cover, everywhere: denials % 2 === 0 });
  };
  await microsACall(denyOne, size, 32);
  await microsACall(() => ask(), size, 32);
  await microsACall(() => grant(id()), size, 32);

  /** Times `work` alone, on what `prepare` has made for it. */
  const timed =
    <T>(prepare: () => T | Promise<T>, work: (made: T) => Promise<unknown>) =>
    async () => {
      const made = await Promise.all(Array.from({ length: EACH_ROUND }, prepare));
      return microsACall(() => work(made.pop() as T), EACH_ROUND);
    };
  const granted = async (order = id()) => grant(order).then(() => order);
  const works = {
    "a call that a rule allows": timed(id, (order) => desk.verified(order)),
    "a call on a grant": timed(
      () => granted(),
      (order) => desk.verified(order, {}, LARGE),
    ),
    "a call that asks": timed(id, (order) => ask(undefined, order)),
    deny: timed(() => ask(), deny),
    closeMission: timed(
      () => ask(id()),
      ({ mission }) => ana.closeMission(mission),
    ),
  };
  return { desk, works };
}

const [few, many] = [await crowd(FEW), await crowd(MANY)];
const table: Record<string, object> = {};
for (const name of Object.keys(few.works) as (keyof typeof few.works)[]) {
  const [small = [], large = []] = await interleaved([few.works[name], many.works[name]], ROUNDS);
  table[name] = {
    [`µs with ${FEW}`]: Math.round(median(small)),
    [`µs with ${MANY}`]: Math.round(median(large)),
    ratio: ratio(large, small),
  };
}
heading(
  `With that many each of grants, requests and denials. Medians of ${ROUNDS.rounds} rounds of ${EACH_ROUND}.`,
);
console.table(table);

let total = 0;
let reads = 0;
const deposit = sprag.defineEffect({
  type: "account.deposit",
  params: z.object({ n: z.number() }),
  target: () => "account",
  read: () => ({ total, reads: ++reads }),
  expect: (_, before) => ({ total: before.total + 1 }),
});
const bank = await sprag.openFirewall({ ...newStore(), effects: [deposit], policy: { default: "allow" } });
const tool = sprag.governed(bank, { tool: "deposit", effect: deposit }, () => ++total);
const outcomes = await Promise.all(Array.from({ length: CALLS_ON_ONE_TARGET }, (_, n) => tool({ n })));
const verified = outcomes.filter(({ status }) => status === "verified").length;
console.log(`${CALLS_ON_ONE_TARGET} calls at once on one target: ${verified} verified, with ${reads} reads.`);
await Promise.all([few.desk.firewall, many.desk.firewall, bank].map((firewall) => firewall.close()));
