import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { consoleHandler } from "sprag/console";
import { directory, openRuns } from "sprag/runs";
import { expect, test } from "vitest";
import { HOUR } from "../support/shop.js";
import { scratchFolder } from "../support/stores.js";
import { openDesk, refusal } from "./desk.js";

const runsOf = ({ firewall, refundOrder }) =>
  openRuns(firewall, {
    root: join(scratchFolder(), "state"),
    resources: { workspace: directory() },
    tools: [refundOrder],
  });
const writing =
  (name) =>
  ({ paths }) =>
    writeFileSync(join(paths.workspace, name), name);

test("a denied run is denied at once, and stays so when canonical state moves on", async () => {
  const desk = await openDesk({
    policy: { rules: [{ name: "runs", effect: "sprag.run.promote", action: "ask" }] },
  });
  const { call, list, ana } = desk;
  const runs = await runsOf(desk);
  const [refused, allowed] = [await runs.execute(writing("a")), await runs.execute(writing("a"))];
  expect(await list("runs")).toMatchObject([{ status: "pending" }, { status: "pending" }]);
  const [first, second] = await ana.pending();
  await ana.deny(first.id, { digest: first.digest, reason: "Not today." });
  await ana.approve(second.id, { digest: second.digest });
  const denied = { status: "denied", refusal: { owner: "ana", reason: "Not today." }, evidence: [] };
  expect(await list("runs")).toMatchObject([{ id: allowed.id, status: "approved" }, denied]);
  await runs.resume();
  expect((await call(`runs/${allowed.id}`)).body.status).toBe("promoted");
  expect((await call(`runs/${refused.id}`)).body).toMatchObject(denied);
});

test("a deferred call has the status that an owner has since given it, and no advice for a model", async () => {
  const desk = await openDesk();
  const { call, ana, shop, refundOrder } = desk;
  shop.behave = () => Promise.reject(new Error("Timed out."));
  const { id, deliveries } = await (await runsOf(desk)).execute((candidate) => {
    writing("a")(candidate);
    candidate.defer(refundOrder, { orderId: "A1", cents: 1 });
    candidate.defer(refundOrder, { orderId: "A2", cents: 9000 });
  });
  const shown = async () =>
    (await call(`runs/${id}`)).body.deliveries.map(({ status, message }) => [status, message]);
  expect(await shown()).toEqual([
    ["unknown", undefined],
    ["pending", undefined],
  ]);
  await ana.resolve(deliveries[0].attemptId, { applied: true });
  const [request] = await ana.pending();
  await ana.deny(request.id, { digest: request.digest, reason: "No." });
  expect(await shown()).toEqual([
    ["unverified", undefined],
    ["denied", undefined],
  ]);
});

test("a mission's summary names who took part, and no number of good attempts hides a bad one", async () => {
  const { call, ana, shop, refundOrder, clock } = await openDesk();
  const { behave } = shop;
  shop.behave = () => "Done.";
  await refundOrder({ orderId: "A0", cents: 1 }, { actor: "bot" });
  shop.behave = behave;
  await ana.grant({ effect: "payment.refund", maxUses: 1, until: clock.now() + HOUR });
  for (const n of [1, 2, 3, 4, 5, 6]) await refundOrder({ orderId: `A${n}`, cents: n === 1 ? 9000 : 1 });
  const { body } = await call("proof?mission=default");
  expect(body).toMatchObject({
    status: "attention",
    owners: ["ana"],
    agents: ["bot"],
    counts: { decisions: 1 },
  });
  expect(body.attempts.map(({ status }) => status)).toEqual(["mismatch", ...Array(5).fill("verified")]);
});

test("a grant is refused from an owner whose grant would not count, and then approves nothing", async () => {
  const escalate = { after: "1m", to: ["ana"] };
  const rules = [{ name: "big", effect: "payment.refund", action: "ask", approvers: ["ben"], escalate }];
  const { call, ask, ana, clock } = await openDesk({ policy: { admins: ["lena"], rules } });
  const { id, digest } = await ask();
  expect(await call(`requests/${id}/approve`, { digest })).toMatchObject(refusal(403, "not_an_approver"));
  clock.advance(HOUR);
  expect(await call(`requests/${id}/grant`, { digest, forMs: HOUR, maxUses: 1 })).toMatchObject(
    refusal(400, "invalid_argument"),
  );
  expect(await ana.pending({ mine: true })).toHaveLength(1);
});

test("a session reaches only its own scopes, and one with none reaches none", async () => {
  const { firewall } = await openDesk();
  for (const [scopes, query, status] of [
    [["a", "b"], "?scope=b", 200],
    [["a", "b"], "?scope=default", 403],
    [["a", "b"], "?scope=a&scope=b", 403],
    [[], "", 403],
    ["abc", "?scope=b", 400],
  ]) {
    const handler = consoleHandler(firewall, { authenticate: () => ({ owner: "ana", scopes }) });
    expect((await handler(new Request(`http://localhost/api/pending${query}`))).status, query).toBe(status);
  }
});

test.each([
  ["deny", { reason: "No." }],
  ["decline", { reason: "No." }],
  ["amend", { params: { cents: 8000 } }],
])("to %s a request outside the console also ends the grant that was given with it", async (verb, answer) => {
  const { call, ask, ana, refundOrder } = await openDesk();
  const [{ id, digest }, other] = [await ask(), await ask("B1", { mission: "other" })];
  await call(`requests/${id}/grant`, { digest, forMs: HOUR, maxUses: 5, everywhere: true });
  const { body } = await call(`requests/${other.id}/grant`, {
    digest: other.digest,
    forMs: HOUR,
    maxUses: 5,
  });
  await ana[verb](id, { digest, ...answer });
  expect(await ana.grants()).toEqual([body.grant]);
  expect((await refundOrder({ orderId: "A1", cents: 9000 }, { mission: "next" })).status).toBe("pending");
});
