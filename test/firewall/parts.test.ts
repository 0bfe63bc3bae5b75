// A call that implies several effects: a batch of emails.
import { defineEffect, field, governed, owner } from "sprag";
import { verifyAuthority, verifyReceipt } from "sprag/receipts";
import { expect, test } from "vitest";
import { z } from "zod";
import { open } from "../support/stores.js";
import { keys, owners } from "./signed-shop.js";

const [ANA, BOB, PRESS, RIVAL] = ["ana@acme.test", "bob@acme.test", "press@news.test", "ceo@rival.test"];
const outside = {
  name: "outside",
  effect: "email.send",
  action: "ask",
  when: ({ params }) => !params.to.endsWith("@acme.test"),
};

async function openMail(policy = {}, { part = {}, whole = {}, signed = false } = {}) {
  const sent = [];
  const send = defineEffect({
    type: "email.send",
    params: z.object({ to: field.email(), text: z.string().default("Hello") }),
    target: ({ to }) => `inbox/${to}`,
    ...part,
  });
  const batch = defineEffect({
    type: "email.batch",
    params: z.object({ to: z.array(z.string()), text: z.string().default("Hello") }),
    implies: ({ to, text }) => to.map((one) => send({ to: one, text })),
    ...whole,
  });
  const firewall = await open({
    effects: [send, batch],
    policy: { default: "allow", ...(policy.steps && { states: { told: { per: "mission" } } }), ...policy },
    secretKey: "k".repeat(16),
    busyWaitMs: 0,
    ...(signed && { owners }),
  });
  const mail = { sent, firewall, deliver: (to) => sent.push(...to) };
  const one = governed(firewall, { tool: "send", effect: send }, ({ to }) => mail.deliver([to]));
  const all = governed(firewall, { tool: "send_batch", effect: batch }, ({ to }) => mail.deliver(to));
  return Object.assign(mail, {
    one: (to, text) => one({ to, text }),
    all: (to, text) => all({ to, text }),
    ana: owner(firewall, "ana", signed ? { key: keys.ana } : {}),
  });
}

const named = (reasons) => reasons.map(({ code, part }) => [code, ...(part?.targets ?? [])].join(" "));

test("the strictest verdict wins, and its reason names the part", async () => {
  const never = {
    name: "never",
    effect: "email.send",
    action: "deny",
    when: ({ params }) => params.to === RIVAL,
  };
  const { all, sent } = await openMail({ rules: [outside, never] });
  const { reasons } = await all([ANA, PRESS, RIVAL]);
  expect(named(reasons)).toEqual([`rule inbox/${RIVAL}`]);
  expect(reasons[0].message).toContain(`email.send on inbox/${RIVAL}`);
  expect(sent).toEqual([]);
});

test("allowing the batch does not allow its parts", async () => {
  const rules = [{ name: "batches", effect: "email.batch", action: "allow" }];
  expect(named((await (await openMail({ default: "ask", rules })).all([ANA])).request.reasons)).toEqual([
    `default inbox/${ANA}`,
  ]);
  expect(await (await openMail({ default: "deny", rules })).all([ANA])).toMatchObject({ status: "blocked" });
});

test("one request, one attempt and one receipt list the parts", async () => {
  const { all, ana, sent, firewall } = await openMail({ rules: [outside] });
  const { request } = await all([ANA, PRESS, RIVAL]);
  expect(request.parts.map(({ params }) => params.to)).toEqual([ANA, PRESS, RIVAL]);
  expect(named(request.reasons)).toEqual([`rule inbox/${PRESS}`, `rule inbox/${RIVAL}`]);
  await ana.approve(request.id, { digest: request.digest });
  const { receipt } = await all([ANA, PRESS, RIVAL]);
  const claims = await verifyReceipt(receipt, { keys: await firewall.publicKeys(), accept: ["unverified"] });
  expect([claims.seq, claims.parts.length]).toEqual([1, 3]);
  expect(await all([ANA, PRESS, RIVAL])).toMatchObject({ replayed: true });
  expect(sent).toHaveLength(3);
});

test("an approval is not for other parts than its owner saw", async () => {
  const list = [PRESS];
  const implies = () =>
    list.map((to) => defineEffect({ type: "email.send", params: z.any() })({ to, text: "Hello" }));
  const { all, ana } = await openMail({ rules: [outside] }, { whole: { implies } });
  const { request } = await all(["the press list"]);
  await ana.approve(request.id, { digest: request.digest });
  list.push(RIVAL);
  expect(await all(["the press list"])).toMatchObject({ status: "pending" });
});

test.each([false, true])(
  "a denial covers the call and the parts that asked, until it is lifted (signed: %s)",
  async (signed) => {
    const { one, all, ana, sent } = await openMail({ rules: [outside] }, { signed });
    const waiting = (await all([BOB, PRESS])).request;
    const { request } = await all([ANA, PRESS]);
    const denial = await ana.deny(request.id, { digest: request.digest, reason: "Not public." });
    expect(await ana.request(waiting.id)).toMatchObject({ status: "withdrawn" });
    for (const outcome of [await all([ANA, PRESS]), await one(PRESS), await all([PRESS, BOB])])
      expect(outcome).toMatchObject({ status: "blocked", reasons: [{ code: "denied" }] });
    expect(named((await all([PRESS], "Other words")).request.reasons)).toContain(`near_miss inbox/${PRESS}`);
    await all([ANA, BOB]);
    expect(sent).toEqual([ANA, BOB]);
    await ana.lift(denial.id);
    expect(await one(PRESS)).toMatchObject({ status: "pending" });
  },
);

test("a denial of one email holds inside a batch", async () => {
  const { one, all, ana } = await openMail({ rules: [outside] });
  const { request } = await one(PRESS);
  await ana.deny(request.id, { digest: request.digest, reason: "No." });
  expect(named((await all([ANA, PRESS])).reasons)).toEqual([`denied inbox/${PRESS}`]);
});

test("parts draw on a limit together", async () => {
  const { one, all } = await openMail({ limits: [{ name: "daily", effect: "email.send", max: 3 }] });
  expect(await all([ANA, BOB, PRESS, RIVAL])).toMatchObject({
    decision: "REPLAN",
    reasons: [{ remaining: 3 }],
  });
  await all([ANA, BOB, PRESS]);
  expect(await one(RIVAL)).toMatchObject({ reasons: [{ code: "limit", remaining: 0 }] });
});

test("parts hold their targets, and stay in doubt with their attempt", async () => {
  const mail = await openMail();
  let during: unknown;
  mail.deliver = async () => {
    during ??= await mail.one(ANA, "Meanwhile");
    throw new Error("The connection was lost.");
  };
  expect(await mail.all([ANA, BOB])).toMatchObject({ status: "unknown" });
  expect(during).toMatchObject({ status: "in_progress" });
  expect(named((await mail.one(BOB)).request.reasons)).toEqual(["unresolved"]);
});

test("an email that has gone out is not sent again unasked, in a batch or alone", async () => {
  const { one, all, sent } = await openMail();
  await one(ANA);
  expect(named((await all([ANA, BOB])).request.reasons)).toEqual([`repeat inbox/${ANA}`]);
  await all([BOB, PRESS]);
  expect(named((await one(BOB)).request.reasons)).toEqual(["repeat"]);
  expect(sent).toEqual([ANA, BOB, PRESS]);
});

test.each([{}, { onRepeat: "ask" }, { repeatable: true }])(
  "a batch that names one recipient twice runs only on an owner's answer (%o)",
  async (part) => {
    const { all, ana, sent } = await openMail({}, { part });
    await ana.grant({ effect: "*", maxUses: 9, until: Date.now() + 3_600_000 });
    const to = [ANA, BOB, "ana@ACME.test", ANA];
    const { request } = await all(to);
    expect(sent).toEqual([]);
    expect(named(request.reasons)).toEqual([`repeat inbox/${ANA}`]);
    expect(request.reasons[0].message).toContain("3 times");
    await ana.approve(request.id, { digest: request.digest });
    await all(to);
    expect(sent).toEqual(to);
  },
);

test("a batch with a recipient twice may be sent without the second, or whole if its part recurs", async () => {
  const { all, sent } = await openMail();
  await all([ANA, BOB, ANA]);
  await all([ANA, BOB]);
  expect(sent).toEqual([ANA, BOB]);

  const recurring = await openMail({}, { part: { onRepeat: "run" } });
  await recurring.all([ANA, ANA]);
  expect(recurring.sent).toEqual([ANA, ANA]);
});

test("an open breaker on a part stops the batch", async () => {
  const mail = await openMail({
    breakers: [{ name: "smtp", effect: "email.send", failures: 1, coolDown: "1h" }],
  });
  mail.deliver = () => Promise.reject(new Error("Down."));
  await mail.all([ANA, BOB]);
  expect(named((await mail.all([PRESS])).reasons)).toEqual([`breaker inbox/${PRESS}`]);
});

test("a part needs its states, and establishes none", async () => {
  const telling = { effect: "email.send", establishes: ["told"], trustReply: true };
  const needing = await openMail({
    steps: [
      { effect: "email.send", requires: ["told"] },
      { effect: "email.batch", establishes: ["told"] },
    ],
  });
  expect(named((await needing.all([ANA])).reasons)).toEqual([`precondition inbox/${ANA}`]);

  const { one, all } = await openMail({ steps: [telling, { effect: "email.batch", consumes: ["told"] }] });
  await one(ANA);
  expect(await all([BOB])).toMatchObject({ status: "unverified" });
  expect(await all([PRESS])).toMatchObject({ reasons: [{ code: "precondition" }] });
});

test("a part's rule sees its own state, and a part that cannot be read stops the call", async () => {
  const read = ({ to }) => (to === BOB ? Promise.reject(new Error("Down.")) : { optedOut: to === PRESS });
  const rules = [
    { name: "opted-out", effect: "email.send", action: "deny", when: ({ before }) => before.optedOut },
  ];
  const { all } = await openMail({ rules }, { part: { read } });
  expect(named((await all([ANA, PRESS])).reasons)).toEqual([`rule inbox/${PRESS}`]);
  expect(named((await all([ANA, BOB])).reasons)).toEqual(["read_failed"]);
});

test("a grant answers for one part that it covers, and never through the batch's type", async () => {
  const { all, ana, firewall } = await openMail({ rules: [outside] }, { signed: true });
  const until = Date.now() + 3_600_000;
  await ana.grant({ effect: "email.batch", maxUses: 9, until });
  expect(await all([PRESS])).toMatchObject({ status: "pending" });
  await ana.grant({ effect: "email.send", maxUses: 1, until });
  expect(await all([PRESS, RIVAL])).toMatchObject({ status: "pending" });
  const { receipt } = await all([ANA, RIVAL]);
  const claims = await verifyReceipt(receipt, { keys: await firewall.publicKeys(), accept: ["unverified"] });
  expect(await verifyAuthority(claims, { owners })).toMatchObject([{ action: "grant" }]);
});

test("opaque may depend on the params", async () => {
  const rules = [
    { name: "never", effect: "email.send", action: "deny", when: ({ params }) => params.to === RIVAL },
  ];
  const { one, all } = await openMail({ rules }, { part: { opaque: ({ to }) => to.startsWith("list-") } });
  await one(RIVAL);
  expect(await all([ANA])).toMatchObject({ status: "unverified" });
  expect(named((await all([BOB, "list-all@acme.test"])).request.reasons)).toEqual([
    "opaque inbox/list-all@acme.test",
  ]);
});

test.each([
  ["a part is not valid", {}, ["not an address"], "email.send that is not valid"],
  ["implies throws", { whole: { implies: () => JSON.parse("{") } }, [ANA], "threw"],
  ["implies is async", { whole: { implies: async () => [] } }, [ANA], "synchronously"],
  [
    "a part is not declared",
    { whole: { implies: () => [{ type: "sms.send", params: {} }] } },
    [ANA],
    "not declared",
  ],
  ["there are too many parts", {}, Array(1001).fill(ANA), "more than 1000"],
  ["a part's secret would be stored with the whole", { part: { secret: ["text"] } }, [ANA], "has a secret"],
  ["opaque gives no flag", { part: { opaque: () => undefined } }, [ANA], "true or false"],
])("the call is blocked when %s", async (_, options, to, message) => {
  const { all, sent } = await openMail({}, options);
  expect((await all(to)).reasons).toEqual([
    expect.objectContaining({ code: "invalid_effect", message: expect.stringContaining(message) }),
  ]);
  expect(sent).toEqual([]);
});

test("each part that asks brings its own rule's approvers and expiry", async () => {
  const about = (address, more) => ({ ...outside, when: ({ params }) => params.to === address, ...more });
  const rules = [
    about(PRESS, { name: "press", approvers: ["pia"], expires: "1h" }),
    about(RIVAL, { name: "rival", approvers: ["leo"], expires: "4h" }),
  ];
  const { all, firewall, sent } = await openMail({ admins: ["ana"], rules });
  const { request } = await all([PRESS, RIVAL]);
  expect(request.expiresAt - request.requestedAt).toBe(3_600_000);
  await owner(firewall, "pia").approve(request.id, { digest: request.digest });
  expect(await all([PRESS, RIVAL])).toMatchObject({ status: "pending" });
  await owner(firewall, "leo").approve(request.id, { digest: request.digest });
  await all([PRESS, RIVAL]);
  expect(sent).toEqual([PRESS, RIVAL]);
});

test("an amendment's parts are judged anew", async () => {
  const rival = { ...outside, name: "rival", when: ({ params }) => params.to === RIVAL, approvers: ["leo"] };
  const { all, ana, firewall, sent } = await openMail({ admins: ["ana"], rules: [outside, rival] });
  const amend = async (to, changed) => {
    const { request } = await all(to, changed[0]);
    await ana.amend(request.id, { digest: request.digest, params: { to: changed } });
    return all(changed, changed[0]);
  };
  await amend([ANA, PRESS], [ANA]);
  expect(sent).toEqual([ANA]);
  const { request } = await amend([BOB, "tips@news.test"], [RIVAL]);
  expect(request.parts).toMatchObject([{ params: { to: RIVAL } }]);
  await owner(firewall, "leo").approve(request.id, { digest: request.digest });
  await all([RIVAL], RIVAL);
  expect(sent).toEqual([ANA, RIVAL]);
});

test.each([false, true])(
  "an admin acknowledges a rule's blocks, and no denial (signed: %s)",
  async (signed) => {
    const never = { ...outside, name: "never", action: "deny", when: ({ params }) => params.to === RIVAL };
    const { one, ana, firewall } = await openMail(
      { admins: ["ana"], rules: [outside, never] },
      { part: { opaque: true }, signed },
    );
    await one(RIVAL);
    const bob = owner(firewall, "bob", signed ? { key: keys.bob } : {});
    await expect(bob.acknowledge("default")).rejects.toMatchObject({ code: "not_an_approver" });
    expect(await ana.acknowledge("another")).toEqual([]);
    expect(await one(ANA, "First")).toMatchObject({ status: "pending" });
    expect(await ana.acknowledge("default")).toEqual(["never"]);
    expect(await ana.acknowledge("default")).toEqual([]);
    expect(await one(ANA, "Second")).toMatchObject({ status: "unverified" });

    const { request } = await one(PRESS);
    await ana.deny(request.id, { digest: request.digest, reason: "Not public." });
    await one(PRESS);
    expect(await ana.acknowledge("default")).toEqual(["denied"]);
    expect(await one(ANA, "Third")).toMatchObject({ status: "pending" });
  },
);
