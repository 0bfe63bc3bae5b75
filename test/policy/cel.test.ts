import { cel } from "sprag/policy";
import { describe, expect, onTestFinished, test, vi } from "vitest";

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

describe.each(["UTC", "America/New_York", "Pacific/Apia"])("on a host in %s", (zone) => {
  test.each([
    // New York's clocks skip this hour of Paris's.
    ['timestamp("2027-03-14T01:30:00Z").getHours("Europe/Paris")', 2],
    ['timestamp("2027-07-01T00:00:00Z").getDayOfYear()', 181],
    ['timestamp("2027-12-31T23:30:00Z").getDayOfYear("Asia/Tokyo")', 0],
    ['timestamp("2027-12-31T23:30:00Z").getFullYear("+01:00")', 2028],
    ['timestamp("0050-06-01T00:00:00Z").getFullYear("UTC")', 50],
    ['time.getMinutes("Asia/Kathmandu")', 45],
    ['time.getHours("-02:30")', 6],
    ['time.getDayOfWeek("Pacific/Honolulu")', 0],
  ])("%s gives %s", (text, result) => {
    vi.stubEnv("TZ", zone);
    onTestFinished(() => vi.unstubAllEnvs());
    expect(cel(text)(input)).toBe(result);
  });
});

test.each([
  ['"😀a😀a".indexOf("a")', 1],
  ['"😀a😀a".indexOf("a", 2)', 3],
  ['"😀a😀a".lastIndexOf("a")', 3],
  ['"😀a😀a".lastIndexOf("a", 2)', 1],
  ['"😀ab".substring(1, 2)', "a"],
  ['"😀ab".charAt(0) + "ab".charAt(2)', "😀"],
  ['"😀a".split("")[0]', "😀"],
  ['"a,b,c".split(",", 2)[1]', "b,c"],
  ['"a.a.a".replace(".", "$&")', "a$&a$&a"],
  ['"aaa".replace("a", "b", 2) + "😀".replace("", "-")', "bba-😀-"],
  ['"😀a".reverse()', "a😀"],
  ['"ÀB".lowerAscii() + "ßb".upperAscii()', "ÀbßB"],
  [String.raw`"\u0085 a\ufeff ".trim()`, "a\ufeff"],
  [String.raw`"\uff5e" < "😀"`, true],
  ['string(b"é") + b"a".string()', "éa"],
  ['int("-12") + int(3u) + int(2.9)', -7],
  ["params.cents in [250u] && uint(params.index) in facts.tiers", true],
  ["int(time)", 1799053200],
  ['string(timestamp("2027-01-04T10:00:00.500000000+01:00"))', "2027-01-04T09:00:00.5Z"],
  ['string(duration("-1.5s") + duration("-0.7s"))', "-2.2s"],
  ['string(duration("1m40s")) + string(duration("0"))', "100s0s"],
  ['duration("0.5s") - duration("1s") == duration("-500ms")', true],
])("%s gives %s, as the specification says", (text, result) => {
  expect(cel(text)(input)).toBe(result);
});

test.each([
  'int("")',
  'int("0b11")',
  'int("0X10")',
  'uint("")',
  'double("0x10")',
  'double("1e999")',
  "int(1e19) > 0",
  "uint(-0.5) > 0u",
  "-(-9223372036854775807 - 1) > 0",
  'timestamp("2027-02-30T00:00:00Z")',
  'timestamp("2027-01-04T09:00:00.000")',
  'timestamp("January 4, 2027 09:00:00")',
  'timestamp("9999-12-31T23:59:59Z") + duration("1s")',
  'duration("s") > duration("0s")',
  'duration("1d") > duration("0s")',
  'time.getHours("")',
  'time.getHours("+25:00")',
  '"😀".substring(2)',
  '"a".charAt(-1)',
  String.raw`string(b"\xff")`,
])("%s fails when it is evaluated", (text) => {
  const expression = cel(text);
  expect(() => expression(input)).toThrow();
});

test.each([
  String.raw`params.text.matches("\bterraform\b")`,
  String.raw`matches(params.text, "\b" + "terraform" + '\b')`,
  String.raw`params.text.matches(r"\bterraform\b")`,
  String.raw`params.text.matches("\\bterraform\\b")`,
  'params.text.matches("\bterraform\b")',
  'params.text.matches(r"\bterraform\b")',
  String.raw`params.text.matches("form apply\?$")`,
])("an escape means what it does in a pattern: %j", (text) => {
  const matches = (value) => cel(text)({ ...input, params: { text: value } });
  expect([matches("terraform apply?"), matches("terraforming form apply")]).toEqual([true, false]);
});

test("a backspace can still be matched, and what would silently never match is refused", () => {
  expect(cel(String.raw`"a\b".matches("[\x00-\x08]") && !"a".matches("\x08")`)(input)).toBe(true);
  expect(() => cel(String.raw`["\brm\b"].exists(p, tool.matches(p))`)).toThrow(/Write r"…"/);
  expect(() => cel('tool in {"constructor": 1}')).toThrow(/Use a list/);
});
