// The guarantees outlive an erasure.
import { defineEffect, field, governed, NotApplied, owner } from "sprag";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { approve, codes, DAY, deny, HOUR } from "../support/shop.js";
import { open, scratchFolder } from "../support/stores.js";
import { faultsIn, openDepot, parcelOf, rowsWith, why } from "./erasure-desk.js";
import { keys, owners } from "./signed-shop.js";

const parcel = parcelOf("Quimbles");
const large = { ...parcel, cents: 9000 };
const erase = (ana, mission = "default") => ana.erase({ mission }, why);
const verdictOf = (outcome) =>
  outcome.reasons || outcome.request ? `${outcome.status} ${codes(outcome)[0]}` : outcome.status;

describe("an erased call", () => {
  test.each([
    ["its key", { key: "k" }, { key: "k" }, parcel],
    ["its key, with other params", { key: "k" }, { key: "k" }, parcelOf("Other")],
    ["its call id", { callId: "c" }, { callId: "c" }, parcel],
    ["no key", { key: "k" }, {}, parcel],
  ])("made again under %s asks, and then runs once", async (_, first, again, args) => {
    const { send, ana, depot, worker } = await openDepot();
    await send(parcel, first);
    const other = await worker();
    await erase(ana);
    const asked = await other.send(args, again);
    expect([verdictOf(asked), depot.shipped.length]).toEqual(["pending repeat", 1]);
    await approve(ana, asked);
    expect(await send(args, again)).toMatchObject({ status: "verified", replayed: false });
    expect(await send(args, again)).toMatchObject({ status: "verified", replayed: true });
  });

  test("that may recur runs again, but not under its key", async () => {
    const { send, ana } = await openDepot({ effect: { onRepeat: "run" } });
    await send(parcel, { key: "k" });
    await erase(ana);
    expect([
      verdictOf(await send(parcel, { key: "k" })),
      verdictOf(await send(parcel, { key: "l" })),
    ]).toEqual(["pending repeat", "verified"]);
  });

  test("runs under its key neither on a grant, nor once its question is withdrawn", async () => {
    const { send, ana, firewall, clock, depot } = await openDepot({ effect: { onRepeat: "run" } });
    await send(parcel, { key: "k" });
    await erase(ana);
    await ana.grant({ effect: "parcel.ship", maxUses: 9, until: clock.now() + HOUR });
    const again = () => send(parcel, { key: "k" });
    const asked = [await again(), await again()];
    await firewall.withdraw(asked[0].request.id);
    expect([...asked, await again()].map(verdictOf)).toEqual(Array(3).fill("pending repeat"));
    expect(depot.shipped).toHaveLength(1);
  });

  test("is still known by its words after a deploy", async () => {
    const { send, ana, worker } = await openDepot();
    await send(parcel);
    await erase(ana);
    const params = z.object({
      customer: z.string(),
      street: z.string(),
      cents: z.number(),
      fast: z.boolean().default(false),
    });
    const ship = defineEffect({ type: "parcel.ship", params });
    const { firewall } = await worker({ effects: [ship], policy: { default: "allow" } });
    expect(verdictOf(await governed(firewall, { tool: "ship", effect: ship }, () => {})(parcel))).toBe(
      "pending repeat",
    );
  });

  test("takes nothing from another mission's attempt at the same effect", async () => {
    const { send, ana, depot } = await openDepot();
    await send(parcel, { mission: "gone" });
    await send(parcel);
    await erase(ana, "gone");
    expect([(await send(parcel)).replayed, depot.shipped.length]).toEqual([true, 2]);
  });

  test("that was declined still needs an owner under a looser policy", async () => {
    const { send, ana, worker } = await openDepot();
    const { request } = await send(large);
    await ana.decline(request.id, { digest: request.digest, reason: "No." });
    await erase(ana);
    const loose = await worker({ policy: { default: "allow" } });
    expect(verdictOf(await loose.send(large))).toBe("pending declined");
  });
});

describe.each([
  ["plain", {}],
  ["signed", { owners, ownerKey: keys.ana }],
])("an erased denial of a %s owner", (_, options) => {
  const street = { street: { oneOf: [parcel.street, "Another"] } };
  const elsewhere = parcelOf("Other");
  test.each([
    [undefined, ["blocked denied", "pending near_miss", "verified", "verified"]],
    ["target", ["blocked denied", "blocked denied", "verified", "verified"]],
    [street, ["blocked denied", "blocked denied", "blocked denied", "verified"]],
    [
      { cents: { min: 8000 } },
      ["blocked denied", "pending near_miss", "pending near_miss", "pending near_miss"],
    ],
  ])("with the cover %j stands where it held, until it is lifted", async (cover, verdicts) => {
    const { send, resend, ana, ledger } = await openDepot(options);
    const denial = await deny(ana, await send(large), { cover });
    await erase(ana);
    expect(await rowsWith(ledger.store, "Quimbles")).toEqual([]);
    const found = [];
    for (const args of [large, parcel, { ...elsewhere, street: "Another" }, elsewhere])
      found.push(verdictOf(await resend(args)));
    expect(found).toEqual(verdicts);
    expect(verdictOf(await send(parcel, { mission: "other" }))).toBe("verified");
    expect(await ana.denials()).toMatchObject([{ id: denial.id, erased: true }]);
    await ana.lift(denial.id);
    expect(verdictOf(await send(large))).toBe("pending default");
    expect(await faultsIn(ledger.store)).toEqual([]);
  });

  test("holds everywhere if it did, and two of them still end the asking", async () => {
    const { send, ana } = await openDepot(options);
    await deny(ana, await send(large), { everywhere: true });
    await deny(ana, await send({ ...parcel, cents: 9001 }));
    await erase(ana);
    expect(verdictOf(await send(large, { mission: "other" }))).toBe("blocked denied");
    expect(verdictOf(await send({ ...parcel, cents: 9002 }))).toBe("blocked denied");
  });
});

test("an erased denial of a folder blocks what lies in it, and one of an interval asks about its whole type", async () => {
  const wipe = defineEffect({
    type: "wipe",
    params: z.object({ path: field.path({ base: scratchFolder() }) }),
  });
  const book = defineEffect({ type: "book", params: z.object({ room: z.string(), when: field.interval() }) });
  const firewall = await open({ effects: [wipe, book] });
  const [wiped, booked] = [wipe, book].map((effect) =>
    governed(firewall, { tool: effect.type, effect }, () => {}),
  );
  const ana = owner(firewall, "ana");
  const hours = (from, to) => ({ start: `2027-01-04T${from}:00:00Z`, end: `2027-01-04T${to}:00:00Z` });
  await deny(ana, await wiped({ path: "photos" }));
  await deny(ana, await booked({ room: "a", when: hours(10, 12) }));
  await erase(ana);
  const outcomes = [
    await wiped({ path: "photos/2026/a.jpg" }),
    await booked({ room: "a", when: hours(10, 12) }),
    await booked({ room: "b", when: hours(14, 15) }),
  ];
  expect(outcomes.map(verdictOf)).toEqual(["blocked denied", "blocked denied", "pending default"]);
  expect(outcomes[2].request.reasons[1].message).toContain("which ones has been erased");
});

test("a limit counts erased calls until they leave its window", async () => {
  const limits = [{ name: "each", effect: "parcel.ship", per: "target", max: 3, window: "1d" }];
  const { send, ana, clock, ledger } = await openDepot({ policy: { limits } });
  const start = clock.now();
  const ship = async (cents) => {
    clock.advance(HOUR);
    return send({ ...parcel, cents }, { mission: `m${cents}` });
  };
  for (const cents of [1, 2]) await ship(cents);
  await erase(ana, "m1");
  await ship(3);
  await erase(ana, "m3");
  expect((await ship(4)).reasons).toMatchObject([{ code: "limit", retryAt: start + HOUR + DAY }]);
  clock.advance(DAY - 4 * HOUR);
  expect([verdictOf(await ship(5)), verdictOf(await send(parcel))]).toEqual(["verified", "blocked limit"]);
  expect(await faultsIn(ledger.store)).toEqual([]);
});

test("a breaker keeps its count, and a success then closes it", async () => {
  const breakers = [
    { name: "van", effect: "parcel.ship", per: "target", failures: 2, coolDown: "1h", refusals: true },
  ];
  const { send, ana, depot, clock, ledger } = await openDepot({ policy: { breakers } });
  depot.behave = () => {
    throw new NotApplied("No van.");
  };
  for (const cents of [1, 2]) {
    expect(verdictOf(await send({ ...parcel, cents }))).toBe("failed");
    await erase(ana);
  }
  expect(await rowsWith(ledger.store, "Quimbles")).toEqual([]);
  expect(verdictOf(await send(parcel))).toBe("blocked breaker");
  clock.advance(HOUR);
  depot.behave = () => {};
  for (const cents of [3, 4]) expect(verdictOf(await send({ ...parcel, cents }))).toBe("verified");
});

test("states hold, are used up once, and fall with the state that they came from", async () => {
  const names = ["pack", "weigh", "post"];
  const effects = names.map((type) =>
    defineEffect({ type, params: z.object({ box: z.string() }), target: ({ box }) => box, onRepeat: "run" }),
  );
  const firewall = await open({
    effects,
    policy: {
      default: "allow",
      states: { packed: { per: "target" }, weighed: { per: "target" } },
      steps: [
        { name: "pack", effect: "pack", establishes: ["packed"], trustReply: true },
        { name: "weigh", effect: "weigh", requires: ["packed"], establishes: ["weighed"], trustReply: true },
        { name: "post", effect: "post", consumes: ["weighed"] },
      ],
    },
  });
  let refuse = false;
  const [pack, weigh, post] = effects.map(
    (effect) => async (box) =>
      verdictOf(
        await governed(firewall, { tool: effect.type, effect }, () => {
          if (refuse) throw new NotApplied("Closed.");
        })({ box }),
      ),
  );
  for (const box of ["a", "b"]) for (const step of [pack, weigh]) await step(box);
  await erase(owner(firewall, "ana"));
  refuse = true;
  expect(await post("a")).toBe("failed");
  refuse = false;
  expect([await post("a"), await post("a")]).toEqual(["unverified", "blocked precondition"]);
  await pack("b");
  expect([await post("b"), await weigh("b"), await post("b")]).toEqual([
    "blocked precondition",
    "unverified",
    "unverified",
  ]);
});
