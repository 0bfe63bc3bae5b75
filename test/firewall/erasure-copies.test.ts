// The copies that are kept outside history.
import {
  authorize,
  cancelObligation,
  commit,
  defineEffect,
  evaluate,
  finishObligation,
  governed,
  obligation,
} from "sprag";
import { notifier } from "sprag/webhooks";
import { expect, test } from "vitest";
import { z } from "zod";
import { openPayees, pay } from "../support/payees.js";
import { approve, codes, DAY, deny, manualClock } from "../support/shop.js";
import { contentsOf } from "../support/stores.js";
import { openEndpoint } from "../webhooks/endpoint.js";
import { faultsIn, openDepot, parcelOf, rowsWith, why } from "./erasure-desk.js";

/** The tables that can hold what a call said. A test finds none of a customer's values in them after an erasure. */
const CLEARED = `attempts blocked_calls blocks breakers denial_keys denials events filings grants limit_entries
  limit_totals marks notices obligations operations outbox receipts request_digests request_keys requests runs states
  search_words source_phrases source_words targets unconsumed`;
/** The tables that have only names, ids, times, counts, owners' settings, and hashes of whole receipts or versions. */
const WITHOUT_VALUES = `closed_missions cursors deadlines erasure_keys erasures gauges ledger owner_sets portfolios
  reviews run_roots settings signing_keys sources sprag_migration tree_nodes unindexed`;

test("every table is either cleared by an erasure, or known to hold no values", async () => {
  const { ledger } = await openDepot();
  expect(
    Object.keys(await contentsOf(ledger.store)).sort(),
    "Make an erasure clear a new table, or see that it holds no values. Then list it here.",
  ).toEqual(`${CLEARED} ${WITHOUT_VALUES}`.split(/\s+/).sort());
});

async function openWorks() {
  const desk = await openDepot({ policy: { default: "allow" } });
  const { firewall, ana } = desk;
  await ana.setCapacity({ agent: { capacity: 10 } });
  const jobOf = (id, more = {}) =>
    obligation({
      id,
      class: "job",
      criticality: "important",
      service: { n: 2 },
      floor: { n: 1 },
      demand: { agent: 4 },
      ...more,
    });
  const ask = async (effect, mission) => authorize(firewall, await evaluate(firewall, effect, { mission }));
  const make = async (effect, mission = "sales") => commit(firewall, await ask(effect, mission));
  return { ...desk, jobOf, ask, make };
}

test.each([
  [
    "the mission that accepted it",
    ({ ana }) => ana.erase({ mission: "sales" }, why),
    ["events", "receipts", "targets"],
  ],
  ["its target", ({ ana }) => ana.erase({ target: "obligation/Quimbles" }, why), ["events", "receipts"]],
  ["the past", ({ ana, clock }) => ana.prune({ before: clock.now() }), []],
])("an obligation is left while it is live, and then goes with %s", async (_, erase, saidElsewhere) => {
  const desk = await openWorks();
  const { make, jobOf, ledger, firewall, clock } = desk;
  await make(jobOf("Quimbles"));
  clock.advance(DAY);
  expect(await erase(desk)).toMatchObject({
    left: [{ kind: "obligation", id: "Quimbles", mission: "sales" }],
  });
  expect((await firewall.portfolio()).obligations).toMatchObject([{ id: "Quimbles", service: { n: 2 } }]);
  await make(finishObligation({ id: "Quimbles" }), "works");
  clock.advance(DAY);
  expect(await erase(desk)).toMatchObject({ taken: { obligations: 1 }, left: [] });
  const tables = (await rowsWith(ledger.store, "Quimbles")).map((row) => row.split(" ")[0]);
  expect([...new Set(tables)]).toEqual(saidElsewhere);
  expect((await make(jobOf("Quimbles"), "other")).reasons[0].message).toContain("id is taken");
  expect((await make(cancelObligation({ id: "Quimbles" }))).reasons[0].message).toContain("already finished");
  expect(await faultsIn(ledger.store)).toEqual([]);
});

test("a proposal that a plan changed, and that nobody accepted, goes with its mission", async () => {
  const { make, ask, jobOf, ledger, firewall, ana } = await openWorks();
  const options = [{ id: "half", service: { n: 1 }, demand: { agent: 6 } }];
  const asked = await ask(jobOf("Quimbles", { demand: { agent: 12 }, options }), "sales");
  await approve(ana, asked);
  expect((await commit(firewall, asked)).status).toBe("verified");
  await make(jobOf("Zarathustra"), "other");
  expect(await ana.erase({ mission: "sales" }, why)).toMatchObject({ taken: { obligations: 1 }, left: [] });
  expect(await rowsWith(ledger.store, "Quimbles")).toEqual([]);
});

test.each([
  ["its mission", ({ ana }) => ana.erase({ mission: "old" }, why)],
  ["a target that it acted on", ({ ana }) => ana.erase({ target: "customer/7" }, why)],
  ["the past", ({ ana }, before) => ana.prune({ before })],
])("what a mission was told goes with %s, and a rule on seen still holds", async (_, erase) => {
  const find = defineEffect({ type: "contacts.find", params: z.object({}), target: () => "customer/7" });
  const rules = [
    { name: "leak", effect: pay, action: "ask", when: ({ seen }) => seen.includes("fetch_url") },
  ];
  const clock = manualClock();
  const desk = await openPayees({ effects: [find], policy: { rules }, now: clock.now });
  const { firewall, send, accepts, ledger } = desk;
  const [old, recent] = [{ mission: "old" }, { mission: "recent" }];
  await governed(firewall, { tool: "get_contacts", effect: find }, () => "quimbles@example.com")({}, old);
  await firewall.saw("fetch_url", undefined, old);
  clock.advance(DAY);
  await firewall.note("Time passes.");
  await firewall.saw("user", "Pay zara@example.com", recent);

  expect(await erase(desk, clock.now())).toMatchObject({ taken: { attempts: 1, sources: 2 } });
  const { sources, source_words: words, source_phrases: phrases } = await contentsOf(ledger.store);
  const { id } = sources.find(({ mission }) => mission === "recent");
  expect(new Set([...words, ...phrases].map(({ source }) => source))).toEqual(new Set([id]));
  expect(await accepts("zara@example.com", recent)).toBe(true);
  expect(codes(await send({ to: "quimbles@example.com" }, old))).toEqual(["origin"]);
  await firewall.saw("user", "Pay quimbles@example.com", old);
  expect((await send({ to: "quimbles@example.com" }, old)).request.reasons).toMatchObject([{ name: "leak" }]);
});

test("a webhook that was not sent yet says that its event was erased", async () => {
  const { send, ana, firewall } = await openDepot();
  const endpoint = await openEndpoint();
  const sender = notifier(firewall, {
    ...endpoint.target,
    events: ["request.pending", "request.answered", "attempt.settled"],
  });
  await sender.deliver();
  await send(parcelOf("Quimbles"));
  await deny(ana, await send(parcelOf("Quimbles", { cents: 9000 })), { reason: "Not for Quimbles." });
  await ana.erase({ mission: "default" }, why);
  await sender.deliver();
  expect(endpoint.payloads().map(({ data }) => data)).toMatchObject([
    { erased: true, status: "verified" },
    { erased: true, answer: "denied", owner: "ana" },
  ]);
  expect(JSON.stringify(endpoint.payloads())).not.toMatch(/Quimbles|"(request|attempt|reason)":/);
});
