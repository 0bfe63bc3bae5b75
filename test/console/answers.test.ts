import { expect, test } from "vitest";
import { HOUR } from "../support/shop.js";
import { all } from "../support/stores.js";
import { openDesk, refusal } from "./desk.js";

const BIG = { orderId: "A1", cents: 9000 };
const typesIn = async (firewall) => (await all(firewall.history())).map(({ type }) => type);

test("an approval that arrives three times at once is one answer and one refund", async () => {
  const { call, ask, refundOrder, shop, firewall } = await openDesk();
  const { id, digest } = await ask();
  const approve = () => call(`requests/${id}/approve`, { digest });
  expect((await Promise.all([approve(), approve(), approve()])).map(({ status }) => status)).toEqual([
    200, 200, 200,
  ]);
  await refundOrder(BIG);
  expect((await approve()).body.status).toBe("spent");
  await refundOrder(BIG);
  expect(await typesIn(firewall)).toEqual(["requested", "approved", "claimed", "settled"]);
  expect(shop.refunds).toHaveLength(1);
  expect((await call(`requests/${id}`)).body.attempt).toMatchObject({ status: "verified" });
});

test("an old digest approves and grants nothing, and still denies", async () => {
  const { call, ask, issueCredit, ana } = await openDesk();
  const { id, digest } = await ask();
  await issueCredit({ ref: "A1", dollars: 90 });
  expect(await call(`requests/${id}/approve`, { digest })).toMatchObject(refusal(409, "digest_mismatch"));
  const grant = { digest, forMs: HOUR, maxUses: 5 };
  expect(await call(`requests/${id}/grant`, grant)).toMatchObject(refusal(409, "digest_mismatch"));
  expect(await ana.grants()).toEqual([]);
  expect(await call(`requests/${id}/deny`, { digest, reason: "No." })).toMatchObject({ status: 200 });
});

test("a denial is given once, with its cover, and shows beside a request that is close to it", async () => {
  const { call, list, ask, refundOrder } = await openDesk();
  const { id, digest } = await ask();
  const answer = { digest, reason: "Too large.", cover: { cents: { min: 8000 } }, everywhere: true };
  const [first, second] = [
    await call(`requests/${id}/deny`, answer),
    await call(`requests/${id}/deny`, answer),
  ];
  expect([second.body]).toEqual([first.body]);
  expect(await refundOrder({ orderId: "B1", cents: 8000 }, { mission: "m" })).toMatchObject({
    status: "blocked",
  });
  const { request } = await refundOrder({ orderId: "A1", cents: 100 });
  expect((await call(`requests/${request.id}`)).body.denials).toEqual(await list("denials"));
  expect(await list("denials")).toHaveLength(1);

  for (const _ of [1, 2])
    expect(await call(`denials/${first.body.id}/lift`, {})).toMatchObject({ status: 200 });
  expect(await list("denials")).toEqual([]);
});

test("a grant is given once for one request, within its terms, and a late repeat does not bring it back", async () => {
  const { call, list, ask, refundOrder, clock } = await openDesk();
  const { id, digest } = await ask();
  const terms = { digest, forMs: HOUR, maxUses: 2, where: { cents: { max: 9000 } } };
  const grant = () => call(`requests/${id}/grant`, terms);
  await Promise.all([grant(), grant()]);
  const grants = await list("grants");
  expect(grants).toMatchObject([
    { effect: ["payment.refund"], mission: "default", until: clock.now() + HOUR },
  ]);

  expect((await refundOrder(BIG)).status).toBe("verified");
  expect((await refundOrder({ orderId: "B1", cents: 8000 })).status).toBe("verified");
  expect((await refundOrder({ orderId: "B2", cents: 9001 })).status).toBe("pending");
  expect((await refundOrder({ orderId: "B3", cents: 8000 }, { mission: "m" })).status).toBe("pending");
  await call(`grants/${grants[0].id}/revoke`, {});
  await grant();
  expect(await list("grants")).toEqual([]);
});

test("a grant with bad terms, or for a quorum, approves nothing", async () => {
  const rules = [
    {
      name: "two",
      effect: "payment.refund",
      action: "ask",
      quorum: 2,
      when: ({ params }) => params.order === "Q",
    },
  ];
  const { call, ask, ana } = await openDesk({ policy: { rules } });
  for (const [{ id, digest }, terms, text] of [
    [await ask(), { where: { cents: 5 } }, "where.cents"],
    [await ask(), { forMs: 400 * 24 * HOUR }, "forMs"],
    [await ask("Q"), {}, "2 owners"],
  ]) {
    const { status, body } = await call(`requests/${id}/grant`, {
      digest,
      forMs: HOUR,
      maxUses: 1,
      ...terms,
    });
    expect([status, body.message]).toEqual([400, expect.stringContaining(text)]);
  }
  expect((await ana.pending()).map(({ approvals }) => approvals)).toEqual([[], []]);
  expect(await ana.grants()).toEqual([]);
});

test("an unknown attempt is resolved, and a mismatch reviewed, once each", async () => {
  const { call, list, refundOrder, shop, firewall } = await openDesk();
  shop.behave = () => Promise.reject(new Error("Timed out."));
  const unknown = await refundOrder({ orderId: "A1", cents: 100 });
  shop.behave = ({ params }) => shop.apply({ ...params, cents: 1 });
  const mismatch = await refundOrder({ orderId: "A2", cents: 100 });
  expect((await call("summary")).body).toMatchObject({
    owner: "ana",
    scope: "default",
    pending: 0,
    attention: 2,
  });
  expect(await list("mismatches")).toMatchObject([
    { id: mismatch.attemptId, settlement: { differences: [{ expected: 100, observed: 1 }] } },
  ]);

  for (const _ of [1, 2]) {
    await call(`attempts/${unknown.attemptId}/resolve`, { applied: false });
    await call(`attempts/${mismatch.attemptId}/review`, { note: "Refunded the rest." });
  }
  const contrary = await call(`attempts/${unknown.attemptId}/resolve`, { applied: true });
  expect(contrary).toMatchObject(refusal(409, "attempt_settled"));
  expect((await typesIn(firewall)).slice(4)).toEqual(["settled", "reviewed"]);
  expect((await call("summary")).body.attention).toBe(0);
  expect((await call("proof?mission=default")).body).toMatchObject({
    counts: { attempts: 2, receipts: 3 },
    statuses: { failed: 1, mismatch: 1, unknown: 0, running: 0, verified: 0 },
  });
});
