// Erasures beside other things: parts of calls, claims that were handed off, deploys, live calls and other erasures.
import { ledgerOf } from "@sprag/firewall";
import { SWEEPS } from "@sprag/ledger";
import { defineEffect, governed, owner } from "sprag";
import { begin, finish } from "sprag/host";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { codes, deny } from "../support/shop.js";
import { all, contentsOf, freshStore, open } from "../support/stores.js";
import { faultsIn, openDepot, parcelOf, rowsWith, why } from "./erasure-desk.js";
import { keys, owners } from "./signed-shop.js";

const verdictOf = (outcome) =>
  outcome.reasons || outcome.request ? `${outcome.status} ${codes(outcome)[0]}` : outcome.status;

describe.each([
  ["plain", {}, {}],
  ["signed", { owners }, { key: keys.ana }],
])("with %s owners", (_, options, signing) => {
  test("a call goes by the target of a part, and its parts are still denied or done", async () => {
    const send = defineEffect({
      type: "send",
      params: z.object({ to: z.string() }),
      target: ({ to }) => `inbox/${to}`,
    });
    const batch = defineEffect({
      type: "batch",
      params: z.object({ to: z.array(z.string()) }),
      implies: ({ to }) => to.map((one) => send({ to: one })),
    });
    const rules = [
      { name: "press", effect: send, action: "ask", when: ({ params }) => params.to.endsWith("@press") },
    ];
    const limits = [{ name: "each", effect: send, per: "target", max: 9 }];
    const ledger = await freshStore();
    const firewall = await open({
      ...ledger,
      ...options,
      effects: [send, batch],
      policy: { default: "allow", rules, limits },
    });
    const [one, many] = [send, batch].map(
      (effect) => async (to) => governed(firewall, { tool: effect.type, effect }, () => {})({ to }),
    );
    const ana = owner(firewall, "ana", signing);
    await many(["Quimbles", "bob"]);
    await deny(ana, await many(["cy", "Quimbles@press"]), { everywhere: true });
    for (const to of ["Quimbles", "Quimbles@press"]) await ana.erase({ target: `inbox/${to}` }, why);
    expect(await rowsWith(ledger.store, "Quimbles")).toEqual([]);
    const outcomes = [
      await one("Quimbles"),
      await one("Quimbles@press"),
      await many(["Quimbles@press"]),
      await many(["cy"]),
    ];
    expect(outcomes.map(verdictOf)).toEqual([
      "pending repeat",
      "blocked denied",
      "blocked denied",
      "unverified",
    ]);
  });

  test("two erasures and live calls at once take each record once, and lose no call", async () => {
    const limits = [{ name: "each", effect: "parcel.ship", per: "target", max: 12, window: "1d" }];
    const { send, ana, worker, ledger, depot, clock } = await openDepot({
      ...options,
      ownerKey: signing.key,
      policy: { limits },
    });
    const fill = (tool, mission, from) =>
      Promise.all(
        Array.from({ length: 120 }, (_, at) =>
          tool(parcelOf(`C${at % 20}`, { cents: from + at }), { mission, key: `k${at}` }),
        ),
      );
    await fill(send, "old", 1);
    clock.advance(1);
    const other = await worker();
    const [live, ...results] = await Promise.all([
      fill(other.send, "new", 1000),
      ana.prune({ before: clock.now() }),
      other.ana.erase({ mission: "old" }, why),
    ]);
    expect(results[0].taken.attempts + results[1].taken.attempts).toBe(120);
    expect([new Set(live.map(verdictOf)), depot.shipped.length]).toEqual([new Set(["verified"]), 240]);
    expect(verdictOf(await send(parcelOf("C7")))).toBe("blocked limit");
    expect(await rowsWith(ledger.store, '"mission":"old","key":"k')).toEqual([]);
    expect(await faultsIn(ledger.store)).toEqual([]);
  });
});

test("a claim that was handed off is left until its reply, and a reply after its erasure stores nothing", async () => {
  const { firewall, ship, ana, depot, ledger } = await openDepot();
  const args = parcelOf("Quimbles");
  const call = { tool: "ship", server: "post", effect: ship(args), args, context: { callId: "Quimbles-1" } };
  await begin(firewall, call);
  const erase = () => ana.erase({ mission: "default" }, why);
  expect(await erase()).toMatchObject({ taken: { attempts: 0 }, left: [{ kind: "attempt" }] });
  depot.shipped.push(args);
  const reply = () => finish(firewall, { callId: "Quimbles-1" }, { result: "Sent to Quimbles." }, { args });
  const { attemptId } = await reply();
  await erase();
  await expect(reply()).rejects.toMatchObject({ code: "attempt_settled", attemptId, mayHaveApplied: true });
  expect(await rowsWith(ledger.store, "Quimbles")).toEqual([]);
  expect(await rowsWith(ledger.store, '"key":"#')).toEqual([]);
  expect(verdictOf(await begin(firewall, call))).toBe("pending repeat");
});

test("an attempt and a request that end while an erasure is under way are left whole, for the next", async () => {
  const { send, ana, depot, ledger, firewall } = await openDepot();
  const asked = await send(parcelOf("Quimbles", { cents: 9000 }));
  depot.behave = () => {
    throw new Error("No van went to Quimbles.");
  };
  const { attemptId } = await send(parcelOf("Quimbles"));
  await Promise.all(Array.from({ length: 450 }, () => firewall.note("Filler.")));
  // The first page has left both when this is called, and the next is read after these commits.
  let ending: Promise<unknown>;
  const onProgress = () => {
    ending ??= Promise.all([ana.resolve(attemptId, { applied: false }), deny(ana, asked)]);
  };
  const erase = () => ana.erase({ target: "customer/cust-Quimbles" }, { ...why, onProgress });
  expect(await erase()).toMatchObject({ taken: { attempts: 0, denials: 0 }, leftCount: 2 });
  await ending;
  expect(await all(firewall.receipts())).toHaveLength(2);
  expect(await erase()).toMatchObject({ taken: { attempts: 1, requests: 1, denials: 1 }, left: [] });
  expect(await rowsWith(ledger.store, "Quimbles")).toEqual([]);
});

describe("a sweep that has read its rows", () => {
  async function readRows() {
    const desk = await openDepot();
    await desk.send(parcelOf("Quimbles"), { key: "k1" });
    const onProgress = ({ stage }) => expect(stage).toBe("history");
    await expect(desk.ana.erase({ mission: "default" }, { ...why, onProgress })).rejects.toThrow("indexes");
    const ledger = ledgerOf(desk.firewall);
    const found = await ledger.read("default", (tx) => Promise.all(SWEEPS.map(({ read }) => read(tx))));
    const apply = (step) =>
      ledger.write("default", (tx) =>
        Promise.all(SWEEPS.flatMap((sweep, at) => found[at].stale.map((row) => sweep[step]?.(tx, row)))),
      );
    return { ...desk, apply };
  }

  test("does not remove a target that a call has taken since", async () => {
    const { send, depot, apply } = await readRows();
    await apply("copy");
    depot.behave = () => {
      throw new Error("No van went.");
    };
    expect((await send(parcelOf("Quimbles", { cents: 200 }))).status).toBe("unknown");
    await apply("remove");
    expect(verdictOf(await send(parcelOf("Quimbles", { cents: 300 })))).toBe("pending unresolved");
  });

  test("does not undo what a later erasure has moved", async () => {
    const { send, ana, apply, ledger } = await readRows();
    await send(parcelOf("Quimbles", { cents: 200 }));
    await ana.erase({ mission: "default" }, why);
    const contents = await contentsOf(ledger.store);
    for (const step of ["copy", "remove"]) await apply(step);
    expect(await contentsOf(ledger.store)).toEqual(contents);
  });
});

test("no grant gets round an erased denial whose bound cannot be matched", async () => {
  const { send, ana, clock } = await openDepot();
  await deny(ana, await send(parcelOf("Quimbles", { cents: 9000 })), { cover: { cents: { min: 8000 } } });
  await ana.erase({ mission: "default" }, why);
  await ana.grant({ effect: "parcel.ship", maxUses: 1, until: clock.now() + 1000 });
  expect((await send(parcelOf("Other", { cents: 8500 }))).status).toBe("pending");
});

test("a denial that a deploy filed under a new target blocks no more once it is erased", async () => {
  const { send, ana, worker, ledger } = await openDepot();
  await deny(ana, await send(parcelOf("Quimbles", { cents: 9000 })));
  const params = z.object({ customer: z.string(), street: z.string(), cents: z.number() });
  const ship = defineEffect({ type: "parcel.ship", params, target: ({ customer }) => `client:${customer}` });
  const { firewall } = await worker({ effects: [ship], policy: { default: "allow" } });
  await ana.erase({ mission: "default" }, why);
  expect(await rowsWith(ledger.store, "Quimbles")).toEqual([]);
  const post = governed(firewall, { tool: "post", effect: ship }, () => {});
  const outcomes = [await post(parcelOf("Quimbles", { cents: 9000 })), await post(parcelOf("Quimbles"))];
  expect(outcomes.map(verdictOf)).toEqual(["blocked denied", "pending near_miss"]);
});
