import { cel } from "sprag/policy";
import { expect, test } from "vitest";

const input = {
  params: { cents: 250, rate: 0.5, index: 1, path: "/srv/.env", items: [{ cents: 100 }, { cents: 50 }] },
  before: null,
  target: ["order/A1"],
  actor: undefined,
  mission: "m",
  facts: { tiers: [1, 2] },
  tool: "refund_order",
  now: Date.parse("2027-01-04T09:00:00Z"),
};

test.each([
  ["params.cents > 100", true],
  ["params.cents == 250 && 250 == params.cents && params.cents != 251", true],
  ["params.cents + 1", 251],
  ["1000 - params.cents", 750],
  ["params.cents + 1 == 251", true],
  ["params.cents * params.rate", 125],
  ["params.cents / 100", 2.5],
  ["params.cents % 100", 50],
  ["params.cents % 100 == 50", true],
  ["1000 % params.cents == 0", true],
  ["params.cents % params.items[0].cents", 50],
  ["-params.cents < -100", true],
  ["params.cents * 0.1 == 25", true],
  ["params.cents * 0.1 + 1", 26],
  ["params.cents in [100, 250]", true],
  ["params.rate in [1, 0.5]", true],
  ["2 in facts.tiers", true],
  ["facts.tiers == [1, 2]", true],
  ["size(params.items) * params.cents", 500],
  ["size(params.items) == params.index + 1", true],
  ["params.items[params.index].cents", 50],
  ["params.items.map(item, item.cents).sum()", 150],
  ["params.cents > 100 ? params.cents : 0", 250],
  ["params.cents > 100 ? params.cents * 2 : 0", 500],
  ["int(params.cents / 100)", 2],
  ["params.?tip.orValue(0) + 1", 1],
  ["actor == null && before == null", true],
  ['target.exists(t, t.startsWith("order/"))', true],
  ["now > 0 && time.getHours() == 9", true],
  ['time - timestamp("2027-01-03T08:00:00Z") > duration("24h")', true],
  ["text(facts.tiers)", "1,2"],
])("%s gives %s", (text, result) => {
  expect(cel(text)(input)).toBe(result);
});

test.each([
  'params.path.matches("(?i)[.]ENV\\\\z")',
  'matches(params.path, "(?i)[.]ENV\\\\z")',
  '[params.path].exists(p, p.matches("(?i)[.]ENV\\\\z"))',
  'cel.bind(p, params.path, {"k": [p].map(q, q.matches("(?i)[.]ENV" + "\\\\z"))}.k[0])',
])("RE2 runs the pattern in %s", (text) => {
  expect(cel(text)(input)).toBe(true);
});

test("a pattern that would backtrack for ever ends", () => {
  const params = { text: `${"a".repeat(50_000)}!` };
  expect(cel('params.text.matches("^(a+)+$")')({ ...input, params })).toBe(false);
});

test.each([
  ["params.cents >", /not valid CEL/],
  ["parms.cents > 1", /Did you mean "params"/],
  ['params.path.matches("(?=x)")', /RE2/],
  ["mission > 1", /no such overload/],
  [`${"(".repeat(5000)}1${")".repeat(5000)}`, /not valid CEL/],
  [`1${" + 1".repeat(30_000)}`, /not valid CEL/],
])("bad text %# is refused when it is compiled", (text, message) => {
  expect(() => cel(text)).toThrow(
    expect.objectContaining({ code: "invalid_policy", message: expect.stringMatching(message) }),
  );
});

test.each([
  ["params.missing > 1", /No such key: missing/],
  ["params.path > 1", /no such overload/],
  ["params.cents % 0 == 1", /modulo by zero/],
  ["9007199254740993", /too large/],
])("%s throws, and gives no answer", (text, message) => {
  expect(() => cel(text)(input)).toThrow(message);
});
