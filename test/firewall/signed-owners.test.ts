import { canonicalJson } from "@sprag/core";
import { openLedger } from "@sprag/ledger";
import { ANSWER, signerOf, signToken } from "@sprag/receipts";
import { authorize, commit, evaluate, NotApplied, obligation, owner, verifyReceipt } from "sprag";
import { begin } from "sprag/host";
import { verifyAnswer, verifyAuthority } from "sprag/receipts";
import { describe, expect, test } from "vitest";
import { fileGrant } from "../../packages/firewall/src/owners/filing.js";
import { approve, codes, DAY, deny, HOUR, openShop } from "../support/shop.js";
import { all } from "../support/stores.js";
import { keys, large, openSignedShop, owners, quoted } from "./signed-shop.js";

const refusal = (code) => expect.objectContaining({ code });
const small = { orderId: "A1", cents: 900 };
const eventsOf = async ({ firewall }, type) => (await all(firewall.history())).filter((e) => e.type === type);

/** The tokens that must not pass for ana's `deed`. `other` is a deed that she might really have signed. */
async function forgeries({ firewall, clock }, deed, other) {
  const base = {
    v: 1,
    ledger: firewall.ledgerId,
    scope: "default",
    owner: "ana",
    nonce: "n",
    issuedAt: clock.now(),
  };
  const by = (name, claims) => signToken(ANSWER, { ...base, ...deed, ...claims }, signerOf(keys[name], name));
  const genuine = await by("ana", {});
  const [header, , signature] = (await by("ana", other)).split(".");
  return {
    genuine,
    false: Object.entries({
      unsigned: undefined,
      "not a token": { ana: true },
      "a stranger's key": await by("eve", {}),
      "a stranger's name": await by("eve", { owner: "eve" }),
      "another owner's key": await by("bob", {}),
      "another subject": await by("ana", other),
      "another subject's signature": [header, genuine.split(".")[1], signature].join("."),
      "another action": await by("ana", { action: "deny" }),
      "another ledger": await by("ana", { ledger: "led_other" }),
      "another scope": await by("ana", { scope: "other" }),
    }),
  };
}

test.each([
  ["no key", "ana", undefined],
  ["a stranger's key", "ana", keys.eve],
  ["another owner's key", "ana", keys.bob],
  ["a stranger's name", "eve", keys.eve],
  ["a name that every object has", "constructor", keys.eve],
])("with %s, every action is refused and nothing is recorded", async (_, name, key) => {
  const desk = await openSignedShop();
  const { id, digest } = (await desk.refundOrder(large)).request;
  const before = await all(desk.firewall.history());
  // The second process is the CLI's: it passes no owners.
  for (const { firewall } of [desk, await desk.worker({ owners: undefined })]) {
    const impostor = owner(firewall, name, { key });
    expect(await impostor.pending()).toHaveLength(1);
    for (const action of [
      () => impostor.check(),
      () => impostor.approve(id, { digest }),
      () => impostor.deny(id, { digest, reason: "No." }),
      () => impostor.lift("den_1"),
      () => impostor.grant({ effect: "*", maxUses: 1, until: desk.clock.now() + DAY }),
      () => impostor.revoke("grt_1"),
      () => impostor.resolve("att_1", { applied: false }),
      () => impostor.review("att_1", { note: "Seen." }),
      () => impostor.setCapacity({ agent: { capacity: 1 } }),
      () => impostor.closeMission("default"),
      () => impostor.setOwners({ ana: owners.ana }),
    ])
      await expect(action()).rejects.toEqual(refusal("owner_unverified"));
  }
  expect(await all(desk.firewall.history())).toEqual(before);
});

describe.each([
  ["passes owners", {}],
  ["passes none", { owners: undefined }],
])("to a worker that %s", (_, overrides) => {
  async function openDesk(options = {}) {
    const desk = await openSignedShop(options);
    const { refundOrder, firewall } = await desk.worker(overrides);
    return { ...desk, refundOrder, firewall };
  }

  test("an approval written by SQL runs nothing, unless that owner signed that request", async () => {
    const desk = await openDesk();
    const { request } = await desk.refundOrder(large);
    const { id: requestId, digest, mission, effect } = request;
    const at = desk.clock.now();
    const deed = {
      action: "approve",
      requestId,
      digest,
      mission,
      fingerprint: effect.fingerprint,
      expiresAt: at + DAY,
    };
    const write = (signed) =>
      desk.rewriteRequest({
        ...request,
        status: "approved",
        answer: { owner: "ana", at },
        approvals: [{ owner: "ana", at, signed }],
      });
    const tokens = await forgeries(desk, deed, { requestId: "req_other" });
    const reworded = await forgeries(desk, { ...deed, digest: "0".repeat(64) }, {});
    for (const [how, signed] of [...tokens.false, ["another digest", reworded.genuine]]) {
      await write(signed);
      expect(await desk.refundOrder(large), how).toMatchObject({ status: "pending", request });
      expect(await desk.ana.pending(), how).toEqual([request]);
    }
    expect(desk.shop.calls).toBe(0);
    await write(tokens.genuine);
    expect((await desk.refundOrder(large)).status).toBe("verified");
  });

  test("a lift written by SQL lifts nothing, unless that owner signed for that denial", async () => {
    const desk = await openDesk();
    const { id: denialId } = await deny(desk.ana, await desk.refundOrder(large), { cover: "target" });
    await desk.sql("delete from denial_keys");
    await desk.sql("update denials set lifted = 1, body = '{}'");
    const write = (signed) =>
      desk.forgeEvent({ type: "lifted", denialId, owner: "ana", signed }, ["lifted", denialId]);
    const tokens = await forgeries(desk, { action: "lift", denialId }, { denialId: "den_other" });
    for (const [how, signed] of tokens.false) {
      await write(signed);
      expect(codes(await desk.refundOrder(small)), how).toEqual(["denied"]);
    }
    expect(await desk.ana.denials()).toMatchObject([{ id: denialId }]);
    await write(tokens.genuine);
    expect((await desk.refundOrder(small)).status).toBe("verified");
  });

  test.each(["unknown", "lost"])(
    "a resolve written by SQL lets no retry run, where the attempt is %s",
    async (state) => {
      const desk = await openDesk();
      const { shop, refundOrder, sql } = desk;

      shop.behave = () => Promise.reject(new Error("502"));
      const call = { tool: "refund_order", args: small, effect: desk.refund({ order: "A1", cents: 900 }) };
      const { attemptId } = await (state === "unknown"
        ? refundOrder(small)
        : begin(desk.firewall, call, { leaseMs: 1 }));
      desk.clock.advance(HOUR);
      shop.behave = ({ params }) => shop.apply(params);
      await sql("update targets set open = '[]'");
      await sql("update attempts set status = 'failed'");
      expect(codes(await refundOrder(small))).toEqual(["unresolved"]);

      const seq = await desk.forgeEvent({ type: "settled", attemptId, status: "failed", resolvedBy: "ana" });
      await sql(`update attempts set settle_seq = ${seq}`);
      const deed = { action: "resolve", attemptId, applied: false };
      const write = (signed) =>
        desk.forgeEvent({ type: "resolved", attemptId, applied: false, owner: "ana", signed }, [
          "resolved",
          attemptId,
        ]);
      const tokens = await forgeries(desk, deed, { attemptId: "att_other" });
      const opposite = await forgeries(desk, { ...deed, applied: true }, {});
      for (const [how, signed] of [...tokens.false, ["the opposite word", opposite.genuine]]) {
        await write(signed);
        expect(codes(await refundOrder(small)), how).toEqual(["unresolved"]);
      }
      expect(codes(await refundOrder({ ...small, cents: 1 }))).toEqual(["unresolved"]);
      expect(shop.refunds).toEqual([]);
      await write(tokens.genuine);
      expect((await refundOrder(small)).status).toBe("verified");
    },
  );

  test("a grant written by SQL covers nothing, unless that owner signed it", async () => {
    const desk = await openDesk();
    const terms = { effect: ["*"], maxUses: 1, until: desk.clock.now() + DAY };
    const grant = { id: "grt_1", seq: 1, scope: "default", ...terms, uses: 0, owner: "ana", at: 0 };
    await desk.sql(`insert into grants values ('grt_1', 'default', 1, ${terms.until}, 0, ${quoted(grant)})`);
    const ledger = await openLedger(desk.ledger.store);
    await ledger.write("default", (tx) => fileGrant(tx, grant)).finally(() => ledger.close());
    const write = (signed) => desk.forgeEvent({ type: "granted", grant, signed }, ["granted", "grt_1"]);
    const tokens = await forgeries(
      desk,
      { action: "grant", grantId: "grt_1", seq: 1, ...terms },
      { grantId: "grt_2" },
    );
    for (const [how, signed] of tokens.false) {
      await write(signed);
      expect((await desk.refundOrder(large)).status, how).toBe("pending");
    }
    expect(await desk.ana.grants()).toEqual([]);
    await write(tokens.genuine);
    expect((await desk.refundOrder(large)).status).toBe("verified");
  });
});

describe("a real approval", () => {
  test("is in the receipt, where anyone can check it against the owner's key", async () => {
    const { refundOrder, ana, firewall } = await openSignedShop();
    const { approvals, id } = await approve(ana, await refundOrder(large));
    const trusted = { keys: await firewall.publicKeys() };
    const claims = await verifyReceipt((await refundOrder(large)).receipt, trusted);
    expect(claims.answers).toEqual([approvals[0].signed]);
    expect(await verifyAuthority(claims, { owners })).toMatchObject([
      {
        action: "approve",
        owner: "ana",
        requestId: id,
        ledger: firewall.ledgerId,
        nonce: expect.any(String),
      },
    ]);

    await approve(ana, await refundOrder({ ...large, orderId: "B" }));
    const other = await verifyReceipt((await refundOrder({ ...large, orderId: "B" })).receipt, trusted);
    for (const check of [
      verifyAuthority({ ...claims, answers: other.answers }, { owners }),
      verifyAuthority({ ...claims, fingerprint: other.fingerprint }, { owners }),
      verifyAuthority({ ...claims, answers: undefined }, { owners }),
      verifyAuthority(claims, { owners, quorum: 2 }),
      verifyAnswer(claims.answers[0], { owners: { ana: owners.bob, bob: owners.ana } }),
    ].map((promise) => promise.catch(({ code }) => code)))
      expect(await check).toBe("owner_unverified");
  });

  test("is spent once, though its row is put back or copied", async () => {
    const { refundOrder, ana, shop, rewriteRequest, sql } = await openSignedShop();
    const approved = await approve(ana, await refundOrder(large));
    shop.behave = () => Promise.reject(new NotApplied("Declined."));
    expect((await refundOrder(large)).status).toBe("failed");
    await rewriteRequest(approved);
    for (const [id, body] of [
      ["req_copy", approved],
      ["req_new", { ...approved, id: "req_new" }],
    ]) {
      await sql(
        `insert into requests select '${id}', scope, seq, mission, fingerprint, status, ${quoted(body)} from requests where id = '${approved.id}'`,
      );
    }
    expect((await refundOrder(large)).status).toBe("pending");
    expect(shop.calls).toBe(1);
    expect((await ana.request(approved.id)).status).toBe("spent");
  });

  test("stays void after a denial is lifted, and expired after its row is made to last", async () => {
    const { refundOrder, ana, bob, shop, clock, rewriteRequest } = await openSignedShop();
    const asked = await refundOrder(large);
    const voided = await approve(ana, asked);
    await bob.lift((await deny(bob, asked)).id);
    await rewriteRequest(voided);
    const approved = await approve(ana, await refundOrder(large));
    expect(approved.id).not.toBe(voided.id);
    clock.advance(DAY);
    const approvals = approved.approvals.map((approval) => ({ ...approval, at: clock.now() }));
    await rewriteRequest({ ...approved, approvals, approvalTtlMs: 9 * DAY });
    expect((await refundOrder(large)).status).toBe("pending");
    expect(shop.calls).toBe(0);
  });

  test("is never given to a row that shows one call and has another's digest", async () => {
    const { refundOrder, ana, rewriteRequest } = await openSignedShop();
    const { request } = await refundOrder(large);
    await rewriteRequest({ ...request, effect: { ...request.effect, params: { order: "A1", cents: 1 } } });
    expect(await ana.pending()).toEqual([]);
    await expect(approve(ana, { request })).rejects.toEqual(refusal("digest_mismatch"));
  });

  test("lets an idempotent attempt go out again, and a claim forged around it does not", async () => {
    const desk = await openSignedShop({ effect: { idempotent: { forMs: HOUR } } });
    const { refundOrder, ana, shop, sql } = desk;
    await approve(ana, await refundOrder(large));
    shop.behave = () => Promise.reject(new Error("502"));
    await refundOrder(large);
    await refundOrder(large);
    expect(shop.calls).toBe(2);

    const [{ seq, at, scope, ...claimed }] = await eventsOf(desk, "claimed");
    const forged = { ...claimed, scope, at, attemptId: "att_forged" };
    const fence = await desk.forgeEvent(forged, ["used", claimed.authority.requestId]);
    await sql(`update attempts set id = 'att_forged', claim_seq = ${fence}, fence = ${fence}`);
    await sql(`update targets set open = '["att_forged"]'`);
    expect((await refundOrder(large)).warnings.join()).toContain("no owner's signature");
    expect(shop.calls).toBe(2);
  });
});

test("a real grant keeps its terms, its count and its revocation, whatever its row says", async () => {
  const { refundOrder, ana, clock, sql, firewall } = await openSignedShop();
  const until = clock.now() + DAY;
  const widen = (grant) =>
    sql(
      `update grants set uses = 0, ends_at = ${until + DAY}, body = ${quoted({ ...grant, where: undefined, maxUses: 99, until: until + DAY })} where id = '${grant.id}'`,
    );
  const statusOf = async (orderId, cents = 9000) => (await refundOrder({ orderId, cents })).status;
  const once = await ana.grant({ effect: "payment.*", where: { cents: { max: 9000 } }, maxUses: 1, until });
  await widen(once);
  expect(await statusOf("A", 9001)).toBe("pending");
  const claims = await verifyReceipt((await refundOrder(large)).receipt, {
    keys: await firewall.publicKeys(),
  });
  expect(await verifyAuthority(claims, { owners })).toMatchObject([{ action: "grant", grantId: once.id }]);
  await widen(once);
  expect(await statusOf("B")).toBe("pending");

  const revoked = await ana.grant({ effect: "*", maxUses: 5, until });
  await ana.revoke(revoked.id);
  await widen(revoked);
  expect(await statusOf("C")).toBe("pending");

  await widen(await ana.grant({ effect: "*", maxUses: 5, until }));
  clock.advance(DAY);
  expect(await statusOf("D")).toBe("pending");
});

test("a grant that nobody signed is not returned as if it had been given again", async () => {
  const desk = await openShop();
  const terms = { id: "nightly", effect: "*", maxUses: 5, until: desk.clock.now() + DAY };
  await desk.ana.grant(terms);
  const ana = owner((await desk.worker({ owners })).firewall, "ana", { key: keys.ana });
  await expect(ana.grant(terms)).rejects.toEqual(refusal("owner_unverified"));

  const signed = await ana.grant({ ...terms, id: "signed" });
  await ana.revoke("signed");
  expect(await ana.grant({ ...terms, id: "signed" })).toEqual(signed);
  expect(await ana.grants()).toEqual([]);
});

test("a real resolve is in the receipt, and puts right one that was forged", async () => {
  const { refundOrder, ana, shop, sql, firewall } = await openSignedShop();
  shop.behave = () => Promise.reject(new Error("502"));
  const { attemptId } = await refundOrder(small);
  await sql("update attempts set status = 'failed'");
  await sql("update targets set open = '[]'");
  expect(await ana.unresolved()).toMatchObject([{ id: attemptId }]);

  const { receipt } = await ana.resolve(attemptId, { applied: false });
  const claims = await verifyReceipt(receipt, { keys: await firewall.publicKeys(), accept: ["failed"] });
  expect(await verifyAuthority(claims, { owners })).toMatchObject([
    { action: "resolve", attemptId, applied: false },
  ]);
  expect(await ana.unresolved()).toEqual([]);
  await expect(ana.resolve(attemptId, { applied: true })).rejects.toEqual(refusal("attempt_settled"));
  shop.behave = ({ params }) => shop.apply(params);
  expect((await refundOrder(small)).status).toBe("verified");
});

test("no worker signs the receipt of a resolve that no owner signed", async () => {
  const { firewall, sql, clock } = await openSignedShop();
  const payload = canonicalJson({
    attemptId: "att_1",
    status: "unverified",
    resolvedBy: "ana",
    settledAt: clock.now(),
  });
  await sql(
    `insert into receipts values ('default', 1, 'default', 1, 'h', ${quoted(payload)}, null, null, null)`,
  );
  await firewall.reconcile();
  await expect(all(firewall.receipts())).rejects.toEqual(refusal("owner_unverified"));
  expect(await sql("select signature from receipts")).toEqual([{ signature: null }]);
});

test("capacity that SQL raised, or put back as it once was, admits nothing", async () => {
  const desk = await openSignedShop({ policy: { default: "allow" } });
  const { firewall, ana, sql } = desk;
  const job = (id) =>
    obligation({ id, criticality: "important", service: { n: 1 }, floor: { n: 1 }, demand: { agent: 5 } });
  const accept = async (id) => commit(firewall, await authorize(firewall, await evaluate(firewall, job(id))));
  const ample = { agent: { capacity: 100 } };
  await ana.setCapacity(ample);
  await ana.setCapacity({ agent: { capacity: 5 } });
  expect((await accept("a")).status).toBe("verified");

  await sql(`update portfolios set resources = ${quoted(ample)}`);
  expect(codes(await accept("b"))).toEqual(["capacity"]);
  await desk.forgeEvent((await eventsOf(desk, "capacity_set"))[0], ["capacity"]);
  expect(codes(await accept("b"))).toEqual(["capacity"]);
  await ana.setCapacity(ample);
  expect((await accept("b")).status).toBe("verified");
});

describe('a "no" is never lost', () => {
  test("behind a row that was planted to look like it", async () => {
    const { refundOrder, ana, sql } = await openSignedShop();
    const asked = await refundOrder(large);
    const planted = { id: "den_planted", seq: 99, everywhere: false, effect: asked.request.effect };
    await sql(
      `insert into denials values ('default', 99, 'den_planted', '${asked.request.id}', 0, ${quoted(planted)})`,
    );
    const denial = await deny(ana, asked);
    expect((await refundOrder(large)).reasons).toMatchObject([{ code: "denied", denialId: denial.id }]);
    await sql("delete from denials where id = 'den_planted'");
    expect(await deny(ana, asked)).toEqual(denial);
  });

  test("when the request's row is swapped or deleted after the owner has read it", async () => {
    const { refundOrder, ana, sql, rewriteRequest } = await openSignedShop();
    const other = { orderId: "B", cents: 9000 };
    const [swapped, deleted] = [await refundOrder(large), await refundOrder(other)];
    await rewriteRequest({ ...deleted.request, id: swapped.request.id });
    await sql(`delete from requests where id = '${deleted.request.id}'`);
    await deny(ana, swapped);
    expect(codes(await refundOrder(large))).toEqual(["denied"]);
    await deny(ana, deleted);
    expect(codes(await refundOrder(other))).toEqual(["denied"]);
  });

  test("when it is older than the owners, whose pinning ends unsigned approvals and lifts", async () => {
    const desk = await openShop();
    const other = { orderId: "B", cents: 9000 };
    const denial = await deny(desk.ana, await desk.refundOrder(large));
    await desk.ana.lift(denial.id);
    await approve(desk.ana, await desk.refundOrder(other));

    const { firewall, refundOrder } = await desk.worker({ owners });
    expect(codes(await refundOrder(large))).toEqual(["denied"]);
    // The first worker opened before the pin, and finds it when it meets the approval.
    const asked = await desk.refundOrder(other);
    expect(asked.status).toBe("pending");
    await expect(approve(desk.ana, asked)).rejects.toEqual(refusal("owner_unverified"));
    await owner(firewall, "ana", { key: keys.ana }).lift(denial.id);
    expect((await refundOrder(small)).status).toBe("verified");
  });

  test("when a grant's row is hidden while its owner revokes it", async () => {
    const { refundOrder, ana, sql, clock } = await openSignedShop();
    const { id } = await ana.grant({ effect: "*", maxUses: 5, until: clock.now() + DAY });
    await sql("update grants set scope = 'hidden'");
    await ana.revoke(id);
    await sql("update grants set scope = 'default'");
    expect((await refundOrder(large)).status).toBe("pending");
  });

  test("when a closed mission's row is deleted", async () => {
    const { refundOrder, ana, sql } = await openSignedShop();
    await ana.closeMission("default");
    await sql("delete from closed_missions");
    expect(codes(await refundOrder(small))).toEqual(["closed"]);
  });
});

test("the database refuses to change the marks or the pinned owners", async () => {
  const { refundOrder, sql } = await openSignedShop();
  await refundOrder(small);
  for (const table of ["marks", "owner_sets"]) {
    await expect(sql(`delete from ${table}`)).rejects.toThrow(/append-only/);
    await expect(sql(`update ${table} set seq = seq + 100`)).rejects.toThrow(/append-only/);
  }
});
