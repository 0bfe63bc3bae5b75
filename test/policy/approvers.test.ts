import { backtest, checkPolicy, testPolicy } from "@sprag/policy";
import { governed, owner } from "sprag";
import { expect, test } from "vitest";
import { owners } from "../firewall/signed-shop.js";
import { amend, MINUTE } from "../firewall/support-desk.js";
import { approve, manualClock } from "../support/shop.js";
import { openPolicy, policyFile } from "./files.js";

const DESK = `default: allow
groups: { finance: [ana, bob] }
admins: [lena]
effects:
  refund:
    params: { order: string, cents: integer }
    describe: '"Refund " + text(params.cents) + " cents on " + params.order'
  pack: { params: { items: { type: multiset, of: string } } }
tools:
  refund_order:
    effect: refund
    params: { order: args.id, cents: args.amount }
    argsFor: { id: params.order, amount: params.cents }
  pack: { effect: pack }
rules:
  - { name: address, effect: mcp.move, action: ask, approvers: facts.customer }
  - name: large
    effect: refund
    when: params.cents > 100
    action: ask
    approvers: [finance]
    expires: 4h
    escalate: { after: 30m, to: [lena] }
limits: [{ name: once, effect: mcp.gift, max: 0, message: Offer no gift. }]
states: { paid: { per: mission, consumeWithin: 15m } }
steps:
  - { effect: mcp.charge, establishes: [paid], trustReply: true }
  - { effect: mcp.book, consumes: [paid], message: Charge first. }
`;
const LARGE = "tool: refund_order, args: { id: A1, amount: 900 }";
const MOVE = "tool: move, facts: { customer: carl }";

async function failureOf(...calls) {
  const tests = `tests: [{ name: t, calls: [${calls.map((call) => `{ ${call} }`)}] }]`;
  return (await testPolicy(policyFile(DESK + tests)))[0].failure?.message;
}

test.each(
  Object.entries({
    "only an approver approves": [
      `${LARGE}, expect: ask, answer: approve, as: carl, refused: not_an_approver`,
      `${LARGE}, expect: ask, answer: approve`,
      `${LARGE}, expect: allow`,
    ],
    "CEL names the customer, who declines first": [
      `${MOVE}, expect: ask, answer: approve, as: lena, refused: not_an_approver`,
      `${MOVE}, expect: ask, answer: decline, as: carl`,
      `${MOVE}, expect: ask, by: declined, answer: approve, as: carl`,
      `${MOVE}, expect: allow`,
    ],
    "the lead amends once it has escalated": [
      `${LARGE}, expect: ask, answer: approve, as: lena, refused: not_an_approver`,
      `${LARGE}, expect: ask, answerAfter: 30m, answer: { amend: { cents: 400 } }, as: lena`,
      `${LARGE}, expect: block`,
      "tool: refund_order, args: { id: A1, amount: 400 }, expect: allow",
    ],
    "a request expires, unless it is withdrawn": [
      `${MOVE}, expect: ask, answer: withdraw`,
      `${LARGE}, expect: ask, answerAfter: 8d, answer: approve, refused: request_closed, attention: [expired]`,
    ],
    "a charge waits for its booking": [
      "tool: charge, expect: allow, attention: []",
      "tool: look, after: 16m, expect: allow, attention: [unconsumed]",
    ],
    "a multiset counts repeats, and not order": [
      "tool: pack, args: { items: [a, b, a] }, expect: allow",
      "tool: pack, args: { items: [b, a, a] }, expect: replay",
      "tool: pack, args: { items: [a, b] }, expect: allow",
    ],
  }),
)("a file's test shows that %s", async (_, calls) => {
  expect(await failureOf(...calls)).toBeUndefined();
});

test.each([
  ["answer: approve, as: carl", "had its answer refused with not_an_approver"],
  ["answer: approve, as: ana, refused: not_an_approver", "and it was taken"],
  ["attention: [expired]", "expected attention [expired], and got []"],
])("a file's test fails on %s", async (keys, message) => {
  expect(await failureOf(`${LARGE}, expect: ask, ${keys}`)).toContain(message);
});

test("a file's sentences reach the owner and the model, and its argsFor makes an amended call", async () => {
  const { call, firewall, loaded } = await openPolicy(DESK);
  expect((await call("gift")).reasons[0].message).toContain("Offer no gift.");
  expect((await call("book")).reasons[0].message).toContain("Charge first.");
  const moved = await call("move", { city: "Oslo" }, { facts: { customer: "carl" } });
  expect(moved.request.description).toBe('Call the tool move with city "Oslo"');
  const asked = await call("refund_order", { id: "A1", amount: 900 });
  expect(asked.request.description).toBe("Refund 900 cents on A1");
  await amend(owner(firewall, "ana"), asked, { cents: 400 });
  expect((await call("refund_order", { id: "A1", amount: 900 })).suggested).toEqual({
    id: "A1",
    amount: 400,
  });
  const made = [];
  await firewall.runApproved({
    tools: [governed(firewall, loaded.tool("refund_order"), (args) => made.push(args))],
  });
  expect(made).toEqual([{ id: "A1", amount: 400 }]);
});

test.each([
  ["admins: [lena]", "admins: [lena]", []],
  ["[finance]", "[finanse]", ['Did you mean "finance"']],
  ["approvers: facts.customer", "approvers: params.customer", ["the model may choose"]],
  ["to: [lena]", "to: [ana]", ["adds nobody"]],
  ["text(params.cents)", "text(params.cent)", ['no param "cent"']],
  ["trustReply: true", "trustReply: true, message: Hm.", ["is never shown"]],
])("check, with %s as %s, warns of %j", async (from, to, messages) => {
  const { errors, warnings } = await checkPolicy(policyFile(DESK.replace(from, to)));
  expect({ errors, warnings }).toMatchObject({
    errors: [],
    warnings: messages.map((message) => ({ message: expect.stringContaining(message) })),
  });
});

test("check finds an unused group, and an approver who does not sign", async () => {
  const { warnings } = await checkPolicy(policyFile("groups: { finance: [ana] }"));
  expect(warnings).toMatchObject([{ message: expect.stringContaining("is named by no rule") }]);
  const { errors } = await checkPolicy(policyFile(`owners: ${JSON.stringify(owners)}\nadmins: [lena]`));
  expect(errors).toMatchObject([
    { line: 2, message: expect.stringContaining("not among the signed owners") },
  ]);
});

test("a backtest follows each kind of answer, and lists the approvals that would no longer do", async () => {
  const clock = manualClock();
  const { call, firewall } = await openPolicy(DESK, { now: clock.now });
  const refund = (id, amount = 900) => call("refund_order", { id, amount });
  const [ana, lena] = [owner(firewall, "ana"), owner(firewall, "lena")];
  await firewall.withdraw((await refund("moot")).request.id);
  await amend(ana, await refund("amended"), { cents: 400 });
  await refund("amended", 400);
  const late = await refund("late");
  clock.advance(200 * MINUTE);
  await approve(lena, late);
  clock.advance(200 * MINUTE);
  await refund("late");
  const { attemptId } = await call("ping", {}, {}, () => Promise.reject(new Error("Lost.")));
  await lena.resolve(attemptId, { applied: true });

  async function changes(from, to) {
    const result = await backtest(policyFile(DESK.replace(from, to)), firewall, { scopes: ["default"] });
    return result.changes.map(({ was, now, reasons }) => `${was} ${now} ${reasons[0].message}`);
  }
  expect(await changes("", "")).toEqual([]);
  expect(await changes("[ana, bob]", "[bob]")).toEqual(["ask ask The approval of ana would not be enough."]);
  expect(await changes("expires: 4h", "expires: 1h")).toEqual([
    "ask ask The approval of lena would have come too late.",
  ]);
});
