import { compilePolicy, decideWithoutLedger, ruleInput } from "@sprag/kernel";
import { cel } from "sprag/policy";
import { expect, test } from "vitest";

const fields = {
  params: { cents: 9000 },
  before: null,
  target: [],
  mission: "m",
  facts: {},
  tool: "t",
  now: 0,
};
const call = {
  scope: "s",
  mission: "m",
  tool: "t",
  args: null,
  effect: { type: "a", params: fields.params, targets: [] },
};
const input = ruleInput(call, fields);

function verdictOf(when) {
  const policy = compilePolicy({ rules: [{ name: "large", effect: "*", action: "deny", when }] }, ["a"]);
  return decideWithoutLedger({ policy, call, input, outlook: {}, isRead: true });
}

test("a deny rule that takes its input for the params blocks, and says what to write", () => {
  expect(verdictOf((params) => params.cents > 5000)).toMatchObject({
    action: "block",
    reasons: [{ code: "rule_error", message: expect.stringContaining("({ params }) => params.cents") }],
  });
});

test("rules that read it rightly are not disturbed", () => {
  for (const when of [({ params }) => params.cents > 5000, cel("params.cents > 5000")])
    expect(verdictOf(when).reasons).toMatchObject([{ code: "rule" }]);
  expect(JSON.parse(JSON.stringify(input))).toEqual(fields);
});
