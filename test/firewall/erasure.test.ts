// What an erasure takes, what it leaves, and the proof that outlives it.
import { digestOf } from "@sprag/core";
import { defineEffect, evaluate, exportBundle, owner } from "sprag";
import { verifyConsistency, verifyEvidence, verifyInclusion, verifyReceipt } from "sprag/receipts";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { approve, DAY, deny } from "../support/shop.js";
import { all, contentsOf, sqlOn } from "../support/stores.js";
import { bytesOf, faultsIn, openDepot, parcelOf, rowsWith, serve, why } from "./erasure-desk.js";
import { keys, owners } from "./signed-shop.js";

const bill = defineEffect({ type: "parcel.bill", params: z.object({}) });
const holds = {
  limits: [{ name: "each", effect: "parcel.ship", per: "target", max: 50, window: "30d" }],
  breakers: [{ name: "van", effect: "parcel.ship", per: "target", failures: 3, coolDown: "1h" }],
  states: { shipped: { per: "target", consumeWithin: "1h" } },
  steps: [
    { name: "ship", effect: "parcel.ship", establishes: ["shipped"] },
    { name: "bill", effect: "parcel.bill", consumes: ["shipped"] },
  ],
};

const ways = {
  "a mission": ({ ana }) => ana.erase({ mission: "ticket-8" }, why),
  "a target": ({ ana }) => ana.erase({ target: "customer/cust-Quimbles" }, why),
  "the past": ({ ana }, before) => ana.prune({ before }),
};

describe.each([
  ["plain owners", {}],
  ["signed owners and a secret key", { owners, ownerKey: keys.ana, secretKey: "k".repeat(32) }],
])("with %s", (_, options) => {
  test.each(Object.keys(ways))(
    "erasing %s leaves none of a customer's values, and all of another's",
    async (way) => {
      const desk = await openDepot({ policy: holds, effects: [bill], ...options });
      const { firewall, ledger, clock } = desk;
      const { first, context } = await serve(desk, "Quimbles");
      const before = clock.now();
      await serve(desk, "Zarathustra");
      const fingerprint = desk.ship(parcelOf("Quimbles")).fingerprint;
      const others = await rowsWith(ledger.store, "Zarathustra");
      const older = await firewall.checkpoint();
      expect(bytesOf(ledger.store)).toContain("12 Quimbles Street");

      expect(await ways[way](desk, before)).toEqual({
        matched: true,
        taken: {
          attempts: 3,
          requests: 5,
          denials: 2,
          blocks: 1,
          notes: 0,
          grants: 1,
          runs: 0,
          deferredCalls: 0,
          sources: 0,
          obligations: 0,
        },
        left: [],
        leftCount: 0,
        warning: options.secretKey && expect.stringContaining("needs its secretKey"),
      });
      expect(await rowsWith(ledger.store, "Quimbles")).toEqual([]);
      const guessable = [
        fingerprint,
        digestOf({ mission: context.mission, tool: "ship", args: parcelOf("Quimbles") }),
      ];
      expect(bytesOf(ledger.store)).not.toMatch(new RegExp(["Quimbles", ...guessable].join("|"), "i"));
      expect(await rowsWith(ledger.store, "Zarathustra")).toEqual(others);
      expect(await faultsIn(ledger.store)).toEqual([]);

      const trust = { keys: await firewall.publicKeys() };
      const newer = await firewall.checkpoint();
      await verifyConsistency(older, newer, {
        ...trust,
        proof: await firewall.proveConsistency(older, newer),
      });
      await verifyReceipt(first.receipt, trust);
      const proof = await firewall.proveInclusion(first.receipt, newer);
      await verifyInclusion(first.receipt, { ...trust, checkpoint: newer, proof });
      expect(await all(firewall.receipts())).toHaveLength(3);
      for (const [filter, count] of [
        [{}, 3],
        [{ mission: "ticket-8" }, 0],
      ]) {
        const bundle = (await all(exportBundle(firewall, filter))).join("");
        expect(
          await verifyEvidence(bundle, { ...trust, owners: options.owners, complete: true }),
        ).toMatchObject({
          count,
          erased: 3,
          erasures: [{ owner: "ana", at: clock.now(), receipts: 3 }],
        });
      }
      expect(await ways[way](desk, before)).toMatchObject({ matched: false });
    },
  );
});

test("a dry run counts the same, and changes nothing", async () => {
  const desk = await openDepot();
  await serve(desk, "Quimbles");
  await desk.firewall.note("Quimbles rang.", { mission: "ticket-8" });
  const contents = await contentsOf(desk.ledger.store);
  const planned = await desk.ana.erase({ mission: "ticket-8" }, { ...why, dryRun: true });
  expect(await contentsOf(desk.ledger.store)).toEqual(contents);
  expect(await desk.ana.erase({ mission: "ticket-8" }, why)).toEqual(planned);
  expect(planned.taken.notes).toBe(1);
});

test("by target, it takes the notes and invalid calls of the missions that called on it", async () => {
  const { send, ana, firewall, ledger } = await openDepot();
  const note = (text, mission = undefined) => firewall.note(text, { mission });
  // These lie more than a page before the call that ties their mission to the target.
  await Promise.all(Array.from({ length: 410 }, () => note("Quimbles rang.", "ticket")));
  await send(parcelOf("Quimbles", { cents: "many" }), { mission: "ticket" });
  for (const mission of ["ticket", undefined]) await send(parcelOf("Quimbles"), { mission });
  await note("Quimbles has moved.", "ticket");
  await note("Wrote to CUST-Quimbles.");
  for (const text of ["cust-Quimblesの住所", "고객 cust-Quimbles의 주소", "ｃｕｓｔ-Quimbles"])
    await note(text);
  const kept = ["Wrote to cust-Quimbleson.", "Zarathustra rang."];
  await note(kept[0]);
  await note(kept[1], "other");

  const erase = (terms = {}) => ana.erase({ target: "customer/cust-Quimbles" }, { ...why, ...terms });
  const planned = await erase({ dryRun: true });
  expect(planned.taken).toMatchObject({ attempts: 2, notes: 415, blocks: 1 });
  expect(await erase()).toEqual(planned);
  const notes = (await all(firewall.history())).filter(({ type, erased }) => type === "noted" && !erased);
  expect(notes.map(({ text }) => text)).toEqual(kept);
  expect(bytesOf(ledger.store)).not.toMatch(/Quimbles\b/);
  expect(await faultsIn(ledger.store)).toEqual([]);
});

test("by target, it takes the grants that have a value of that target's calls alone", async () => {
  const { send, ana, firewall, ledger, clock } = await openDepot();
  const grant = (where, mission = undefined) =>
    ana.grant({ effect: "parcel.ship", where, mission, maxUses: 1, until: clock.now() + DAY });
  const usedUp = await grant({ street: { equals: "7 Tapir Lane" } });
  await send(parcelOf("Quimbles", { street: "7 Tapir Lane", cents: 6000 }));
  // The call that shares a value lies more than a page after the target's.
  await send(parcelOf("Quimbles", { street: "The Depot" }));
  await Promise.all(Array.from({ length: 410 }, () => firewall.note("Nothing new.", { mission: "other" })));
  await send(parcelOf("Zarathustra", { street: "The Depot" }), { mission: "other" });
  await send(parcelOf("Quimbles", { street: "77 Praline Way", cents: 7000 }));
  const gone = [
    usedUp,
    await grant({ street: { oneOf: ["77 Praline Way", "The Depot"] } }),
    await grant({ customer: { oneOf: ["cust-Quimbles", "cust-Zarathustra"] } }, "other"),
  ];
  const kept = [
    await grant({ street: { equals: "The Depot" } }),
    await grant({ street: { equals: "1 New Street" }, cents: { max: 6000 } }),
  ];
  for (const { id, digest } of await ana.pending()) await ana.decline(id, { digest, reason: "No." });

  const erase = (terms = {}) => ana.erase({ target: "customer/cust-Quimbles" }, { ...why, ...terms });
  const planned = await erase({ dryRun: true });
  expect(planned.taken).toMatchObject({ grants: gone.length, notes: 0 });
  expect(await erase()).toEqual(planned);
  expect(await ana.grants()).toEqual(kept);
  expect(bytesOf(ledger.store)).not.toMatch(/Quimbles|Tapir|Praline/);
  expect(await faultsIn(ledger.store)).toEqual([]);
});

test("it leaves an unresolved attempt and an open request, says so, and takes them once they have ended", async () => {
  const { send, ana, depot, ledger } = await openDepot();
  const asked = await send(parcelOf("Quimbles", { cents: 6000 }));
  const approved = await send(parcelOf("Quimbles", { cents: 7000 }));
  await approve(ana, approved);
  depot.behave = () => {
    throw new Error("No van went to Quimbles.");
  };
  const lost = await send(parcelOf("Quimbles"));
  const erase = () => ana.erase({ target: "customer/cust-Quimbles" }, why);
  expect(await erase()).toMatchObject({
    matched: true,
    taken: { attempts: 0, requests: 0 },
    left: [{ id: asked.request.id }, { id: approved.request.id }, { id: lost.attemptId, kind: "attempt" }],
  });
  await ana.resolve(lost.attemptId, { applied: false });
  for (const outcome of [asked, approved]) await deny(ana, outcome);
  expect(await erase()).toMatchObject({ taken: { attempts: 1, requests: 2, denials: 2 }, left: [] });
  expect(await rowsWith(ledger.store, "Quimbles")).toEqual([]);
  expect(await faultsIn(ledger.store)).toEqual([]);
  await expect(approve(ana, asked)).rejects.toThrow("has been erased");
  await expect(send.resume(asked.request.id)).rejects.toThrow("has been erased");
});

test("it stays in its scope, is for admins, and refuses an empty filter and the future", async () => {
  const { send, ana, firewall, clock, ledger } = await openDepot({ policy: { admins: ["ana"] } });
  await send(parcelOf("Quimbles"), { scope: "acme" });
  expect(await ana.erase({ mission: "default" }, why)).toMatchObject({ matched: false });
  for (const filter of [{}, { mission: "" }, { target: "" }, { mission: "a", target: "b" }, undefined])
    await expect(ana.erase(filter, why)).rejects.toMatchObject({ code: "invalid_argument" });
  await expect(ana.erase({ mission: "default" }, {})).rejects.toThrow("reason");
  await expect(ana.prune({ before: clock.now() + 1 })).rejects.toThrow("in the future");
  const bob = owner(firewall, "bob", { scope: "acme" });
  await expect(bob.erase({ mission: "default" }, why)).rejects.toMatchObject({ code: "not_an_approver" });
  expect(await rowsWith(ledger.store, "Quimbles")).not.toEqual([]);
});

test("one that is cut short is noticed, keeps its guarantees, and goes on when it is made again", async () => {
  const { send, ana, clock, ledger, firewall, ship } = await openDepot();
  const context = (index) => ({ mission: `m${index}`, key: `key-Quimbles-${index}` });
  await Promise.all(
    Array.from({ length: 250 }, (_, index) => send(parcelOf(`Quimbles${index}`), context(index))),
  );
  clock.advance(DAY);
  const onProgress = () => {
    throw new Error("Cut short.");
  };
  await expect(ana.prune({ before: clock.now(), onProgress })).rejects.toThrow("Cut short.");
  expect(await faultsIn(ledger.store)).toEqual([expect.stringContaining("an erasure has not finished")]);
  expect(await evaluate(firewall, ship(parcelOf("Other")), context(0))).toMatchObject({
    reasons: [{ code: "repeat" }],
  });
  await ana.prune({ before: clock.now() });
  expect(await rowsWith(ledger.store, "Quimbles")).toEqual([]);
  expect(await faultsIn(ledger.store)).toEqual([]);
});

describe("a removal by SQL", () => {
  const forge = (seqs, signed = "null") =>
    `insert into erasures select 'default', max(number) + 1, ',${seqs},', max(record), ${signed} from erasures`;
  const blank = (seq, number) =>
    `update receipts set payload = '', kid = '', signature = '', erased_by = ${number} where seq = ${seq}`;

  async function erasedOnce(options) {
    const desk = await openDepot(options);
    await desk.send(parcelOf("Quimbles"), { mission: "gone" });
    await desk.send(parcelOf("Zarathustra"));
    await desk.ana.erase({ mission: "gone" }, why);
    return { ...desk, sql: (text) => sqlOn(desk.ledger.store, text) };
  }

  test("is refused unless a record lists it, and an erased event cannot be changed again", async () => {
    const { sql } = await erasedOnce({ owners, ownerKey: keys.ana });
    for (const statement of [
      blank(4, 1),
      blank(4, 2),
      "update receipts set payload = '' where seq = 4",
      "update events set body = '{}', erased_by = 1 where seq = 3",
      "update events set body = '{}' where seq = 1",
      "delete from events where seq = 1",
      "delete from marks",
      "delete from erasures",
      "update erasures set taken = ',3,4,'",
      "delete from erasure_keys",
      forge("3,4"),
      "insert into erasures values ('default', 0, ',3,4,', '', '')",
    ])
      await expect(sql(statement), statement).rejects.toThrow("append-only");
  });

  test("is refused if a record lists only places that have its digits", async () => {
    const { sql } = await erasedOnce();
    await sql(forge("14,41"));
    await expect(sql(blank(4, 2))).rejects.toThrow("append-only");
  });

  test("under a forged record is found by doctor and by the verifier", async () => {
    const { sql, firewall, ledger } = await erasedOnce();
    await sql(forge("4"));
    await sql(blank(4, 2));
    expect(await faultsIn(ledger.store)).toContainEqual(
      expect.stringContaining("1 of its receipts were removed"),
    );
    const bundle = (await all(exportBundle(firewall))).join("");
    await expect(verifyEvidence(bundle, { keys: await firewall.publicKeys() })).rejects.toThrow(
      "no signed record of an erasure names it",
    );
  });

  test("under a forged record stops every call where owners sign, and no later erasure hides it", async () => {
    const { sql, send, ana, depot } = await erasedOnce({ owners, ownerKey: keys.ana });
    await sql(forge("3", "max(signed)"));
    for (const act of [() => send(parcelOf("Other")), () => ana.erase({ mission: "default" }, why)])
      await expect(act()).rejects.toMatchObject({ code: "owner_unverified" });
    expect(depot.shipped).toHaveLength(2);
  });
});

test("hashes rest on the ledger's secret key, without which a process neither erases nor decides", async () => {
  const { send, ana, worker, depot } = await openDepot({ secretKey: "k".repeat(32) });
  await send(parcelOf("Quimbles"));
  const keyless = await worker({ secretKey: undefined });
  const lacking = { code: "wrong_secret_key" };
  await expect(keyless.ana.erase({ mission: "default" }, why)).rejects.toMatchObject(lacking);
  expect((await keyless.send(parcelOf("Zarathustra"))).status).toBe("verified");
  await ana.erase({ mission: "default" }, why);
  await expect(keyless.send(parcelOf("Quimbles"))).rejects.toMatchObject(lacking);
  expect(depot.shipped).toHaveLength(2);
});
