import fc from "fast-check";
import { exportBundle } from "sprag";
import { begin } from "sprag/host";
import { verifyEvidence } from "sprag/receipts";
import { expect, test } from "vitest";
import { HOUR, smallRefunds } from "../support/shop.js";
import { all, postgresUrl } from "../support/stores.js";
import { openDesk } from "./desk.js";
import { LEASE_MS, modelOf } from "./model.js";

const two = {
  name: "two",
  effect: "payment.refund",
  action: "ask",
  quorum: 2,
  when: ({ params }) => params.cents > 9000,
};
const policy = { rules: [...smallRefunds.rules, two], requestTtl: "3h", approvalTtl: "2h" };

const ACTS = [
  "ask",
  "ask",
  "ask",
  "approve",
  "approve",
  "approve",
  "deny",
  "decline",
  "amend",
  "lift",
  "retry",
  "retry",
].concat(["run", "run", "hang", "resolve", "review", "wait", "close"]);
const aStep = fc.record({
  act: fc.constantFrom(...ACTS),
  pick: fc.nat(11),
  owner: fc.constantFrom("ana", "ben"),
  mission: fc.constantFrom("m1", "m2", "m3"),
});

/** Owners act through the console, and may be refused. Whatever is recorded, the model sees in the events. */
async function take(desk, { act, pick, owner, mission }, order) {
  const { call, firewall, refundOrder, refund, shop, clock, ana } = desk;
  const events = await all(firewall.history());
  const model = modelOf(events, clock.now(), owner);
  const oneOf = (items) => items.at(-1 - (pick % Math.min(items.length, 3)));
  const post = async (path, body) =>
    expect((await call(path, body, { "x-owner": owner })).status).toBeLessThan(500);
  const request = oneOf(events.filter(({ type }) => type === "requested"))?.request;
  const answer = (terms) =>
    request && post(`requests/${request.id}/${act}`, { digest: request.digest, ...terms });
  const entry = oneOf(model.attention.filter(({ status }) => (status === "unknown") === (act === "resolve")));
  const ends = [
    ({ params }) => shop.apply(params),
    () => "Done.",
    () => Promise.reject(new Error("Timed out.")),
  ];
  shop.behave = ends[act === "run" ? pick % 3 : 0];
  const acts = {
    ask: () => refundOrder({ orderId: order, cents: pick % 3 ? 9000 : 9500 }, { mission }),
    run: () => refundOrder({ orderId: order, cents: 100 }, { mission }),
    hang: () =>
      begin(
        firewall,
        { tool: "t", effect: refund({ order, cents: 1 }), args: {}, context: { mission } },
        { leaseMs: LEASE_MS },
      ),
    retry: () =>
      request &&
      refundOrder(
        { orderId: request.effect.params.order, cents: request.effect.params.cents },
        { mission: request.mission },
      ),
    approve: () => answer({}),
    deny: () => answer({ reason: "No." }),
    decline: () => answer({ reason: "Not this." }),
    amend: () => answer({ params: { cents: request?.effect.params.cents - 1 } }),
    lift: () => model.denials.length > 0 && post(`denials/${oneOf(model.denials)}/lift`, {}),
    resolve: () => entry && post(`attempts/${entry.id}/resolve`, { applied: pick % 2 === 0 }),
    review: () => entry && post(`attention/${entry.id}/review`, { note: "Seen." }),
    wait: () => clock.advance([0.5, 1.25, 2.25][pick % 3] * HOUR),
    close: () =>
      pick < 4 && ana.closeMission(mission).catch(({ code }) => expect(code).toBe("mission_unresolved")),
  };
  await acts[act]();
}

async function expectAgreement({ call, list, firewall, clock }, seen) {
  const model = modelOf(await all(firewall.history()), clock.now(), "ana");
  const get = async (path) => (await call(path)).body;
  const idsOf = (items) => items.map(({ id }) => id).sort();
  const waiting = model.requests.filter(({ status }) => status === "pending");
  const mine = waiting.filter((request) => request.mine);
  const counts = { pending: waiting.length, mine: mine.length, attention: model.attention.length };

  for (const { id, status, mine } of model.requests)
    expect(await get(`requests/${id}`)).toMatchObject({ status, mine });
  expect(await get("summary")).toMatchObject(counts);
  expect(await get("scopes")).toEqual([{ scope: "default", ...counts }]);
  expect((await list("inbox")).map(({ request, mine }) => [request.id, mine])).toEqual(
    waiting.map(({ id, mine }) => [id, mine]),
  );
  expect(idsOf(await list("pending?mine=true"))).toEqual(idsOf(mine));
  expect((await list("attention")).map(({ id, kind }) => `${id} ${kind}`).sort()).toEqual(
    model.attention.map(({ id, status }) => `${id} ${status}`).sort(),
  );
  expect(idsOf(await list("denials"))).toEqual(model.denials.toSorted());
  expect(await list("missions")).toMatchObject(model.missions.map(({ name, status }) => ({ name, status })));
  for (const mission of model.missions) {
    const proof = await get(`proof?mission=${mission.name}`);
    expect(proof).toMatchObject(mission);
    for (const { id, status } of proof.attempts)
      expect(model.attempts).toContainEqual({ id, status, mission: mission.name });
    expect(await list(`search?q=${mission.name}`)).toMatchObject([
      ...waiting.filter((request) => request.mission === mission.name).map(() => ({ kind: "request" })),
      { kind: "mission", name: mission.name, status: mission.status },
    ]);
  }
  for (const [kind, items] of Object.entries({
    request: model.requests,
    attempt: model.attempts,
    mission: model.missions,
  }))
    for (const { status } of items) seen.add(`${kind} ${status}`);
  return model;
}

test("after any history, every page's counts and statuses agree with a simple model of the events", async () => {
  const seen = new Set();
  const numRuns = Number(process.env.HISTORIES ?? (postgresUrl ? 4 : 12));
  await fc.assert(
    fc.asyncProperty(fc.array(aStep, { minLength: 40, maxLength: 40 }), async (steps) => {
      const desk = await openDesk({ policy });
      let model: ReturnType<typeof modelOf>;
      for (const [index, step] of steps.entries()) {
        await take(desk, step, `A${index}`);
        if (index % 8 === 7) model = await expectAgreement(desk, seen);
      }
      if (model.settled.length === 0) return;
      const { attempts } = await verifyEvidence(exportBundle(desk.firewall), {
        keys: await desk.firewall.publicKeys(),
      });
      expect(
        Object.entries(attempts)
          .flatMap(([status, count]) => Array(count).fill(status))
          .sort(),
      ).toEqual(model.settled.sort());
    }),
    { numRuns, seed: 20, endOnFailure: true },
  );
  // The histories must reach most statuses, or the agreement would say little.
  expect(seen.size, [...seen].sort().join()).toBeGreaterThanOrEqual(postgresUrl ? 16 : 20);
}, 600_000);
