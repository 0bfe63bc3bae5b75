import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { checkPolicy } from "@sprag/policy";
import fc from "fast-check";
import { defineEffect, evaluate, governed, openFirewall, owner } from "sprag";
import { cel, loadPolicy } from "sprag/policy";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { z } from "zod";
import { gist, openPolicy, policyFile } from "./files.js";

const refund = defineEffect({
  type: "payment.refund",
  params: z.object({ order: z.string(), cents: z.number().int().min(1) }),
  target: (p) => `order/${p.order}`,
});

const REFUNDS = `default: ask
effects:
  payment.refund:
    params: { order: string, cents: { type: integer, min: 1 } }
    target: '"order/" + params.order'
tools:
  refund_order: { effect: payment.refund, params: { order: args.id, cents: args.amount } }
rules:
  - { name: small, effect: payment.refund, when: params.cents <= 5000, action: allow }
  - { name: café, effect: "payment.*", when: 'params.order == "café" && params.cents % 2 == 1', action: deny }
limits:
  - name: daily
    effect: payment.refund
    max: 9000
    window: 1d
    per: target
    amount: params.cents + 1
`;

test("a file and its code form decide alike, and give the same fingerprints", async () => {
  const { call, loaded } = await openPolicy(REFUNDS);
  const inCode = await openFirewall({
    store: ":memory:",
    effects: [refund],
    policy: {
      rules: [
        { name: "small", effect: refund, when: cel("params.cents <= 5000"), action: "allow" },
        {
          name: "café",
          effect: refund,
          when: ({ params: p }) => p.order === "café" && p.cents % 2 === 1,
          action: "deny",
        },
      ],
      limits: [
        {
          name: "daily",
          effect: refund,
          max: 9000,
          window: "1d",
          per: "target",
          amount: ({ params }) => params.cents + 1,
        },
      ],
    },
  });
  const effect = ({ id, amount }) => refund({ order: id, cents: amount });
  const codeCall = governed(inCode, { tool: "refund_order", effect }, () => "done");
  const amount = fc.oneof(fc.integer({ min: -1, max: 7000 }), fc.constantFrom(5000, 5001, 2.5, "12"));
  const calls = fc.sample(fc.record({ id: fc.constantFrom("A", "B", "C", "café"), amount }), {
    seed: 4,
    numRuns: 150,
  });

  const seen = new Set();
  for (const args of calls) {
    const decided = gist(await call("refund_order", args));
    expect(decided, JSON.stringify(args)).toBe(gist(await codeCall(args)));
    expect(loaded.callFor("refund_order", args).effect.fingerprint).toBe(effect(args).fingerprint);
    seen.add(decided);
  }
  expect([...seen].sort()).toEqual([
    "blocked café",
    "blocked daily",
    "blocked invalid_effect",
    "pending",
    "unverified",
  ]);
  await inCode.close();
});

describe("a file as people save it decides as the clean one does", () => {
  test.each([
    ["CRLF", REFUNDS.replaceAll("\n", "\r\n")],
    ["CR, after a comment", `# Refunds\n${REFUNDS}`.replaceAll("\n", "\r")],
    ["a BOM", `\uFEFF${REFUNDS}`],
    ["comments", REFUNDS.replaceAll("\n", " # été\n")],
    ["trailing spaces", REFUNDS.replaceAll("\n", " \t \n")],
    ["a quoted max", REFUNDS.replace("9000", '"9000"')],
    ["a merge key", REFUNDS.replace("window: 1d", "<<: { window: 1d }")],
    ["a YAML 1.1 directive and a leading zero", `%YAML 1.1\n---\n${REFUNDS.replace("9000", "09000")}`],
    ["JSON with tabs and a BOM", `\uFEFF${JSON.stringify(parse(REFUNDS), null, "\t")}`],
  ])("%s", async (_, content) => {
    const { call } = await openPolicy(content);
    const decided = [];
    for (const [id, amount] of [
      ["A", 5000],
      ["B", 5001],
      ["café", 3],
      ["A", 3999],
      ["A", 3998],
    ])
      decided.push(gist(await call("refund_order", { id, amount })));
    expect(decided).toEqual(["unverified", "pending", "blocked café", "blocked daily", "unverified"]);
  });
});

const laughs = ["a0: &a0 [x, x, x, x, x, x, x, x, x]"];
for (let level = 1; level < 10; level++)
  laughs.push(`a${level}: &a${level} [${Array(9).fill(`*a${level - 1}`)}]`);
const rule = (fields) => `rules:\n  - name: r\n    action: deny\n    ${fields.join("\n    ")}\n`;
const edit = (from, to) => REFUNDS.replace(from, to);

describe("startup stops, with the place and the cause", () => {
  test.each([
    ["an empty file", "", /1:1: The file is empty/],
    ["only comments", "# rules: []\n", /1:1: The file is empty/],
    ["an empty object", "{}", /1:1: The file is empty/],
    ["a list", "- deny", /1:1: The file must hold keys/],
    ["broken YAML", "default: ask\nrules: [", /2:\d+: The file is not valid YAML/],
    ["cut JSON", '{"default": "allow", "rules": [{"name"', /1:\d+: The file is not valid YAML or JSON/],
    ["a Markdown fence", "```yaml\ndefault: ask\n```", /1:1: .*Line 1 is a Markdown fence/],
    ["a JavaScript comment", '// Mine\n{"default": "ask"}', /1:1: .*Line 1 is a comment/],
    [
      "a no-break space after a key",
      "default: ask\nmode:\u00a0observe\nrules: []",
      /2:1: .*Line 2 has a no-break space/,
    ],
    ["two documents", "default: allow\n---\nrules: []", /2:1: .*more than one document/],
    [
      "an unknown key",
      "default: allow\nrulse: []",
      /2:1: The file has an unknown key "rulse". Did you mean "rules"/,
    ],
    [
      "a nested unknown key",
      rule(["effect: mcp.a", "wehn: 'true'"]),
      /5:5: rules\[0\] .*Did you mean "when"/,
    ],
    ["a duplicate key", "rules: []\ndefault: ask\nrules: []", /3:1: The key "rules" is a duplicate/],
    ["a duplicate JSON key", '{"default": "deny", "default": "allow"}', /1:21: .*duplicate/],
    ["__proto__", "__proto__: { default: allow }", /1:1: .*__proto__/],
    ["more than 1 MiB", `default: ask\n#${"x".repeat(2 ** 20)}`, /1:1: .*1 MiB/],
    ["runaway aliases", laughs.join("\n"), /10:\d+: The file's aliases expand/],
    ["too many aliases", `pass:\n${"- &a x\n- *a\n".repeat(1001)}`, /2003:3: .*more than 1000 aliases/],
    ["an alias of itself", "rules: &r [*r]", /1:\d+: .*(refers to itself|aliases)/],
    ["deep nesting", `rules: ${"[".repeat(20_000)}${"]".repeat(20_000)}`, /1:\d+: /],
    ["Latin-1", Buffer.from(REFUNDS, "latin1"), /10:16: The file is not UTF-8/],
    ["UTF-16", Buffer.from(`\uFEFF${REFUNDS}`, "utf16le"), /1:1: The file is not UTF-8/],
    ["a decomposed accent", REFUNDS.normalize("NFD"), /10:\d+: .*NFC/],
    ["a no-break space", edit('"café"', '"café\u00a0"'), /10:\d+: .*U\+00A0/],
    [
      "a negation that YAML takes for a tag",
      rule(["effect: mcp.a", "when: ! params.ok"]),
      /5:\d+: .*in quotes/,
    ],
    ["a bare star", rule(["effect: *"]), /4:\d+: .*in quotes/],
    ["a condition with no value", rule(["effect: mcp.a", "when:"]), /5:5: rules\[0\].when has no value/],
    ["effects joined by a comma", rule(["effect: mcp.a, mcp.b"]), /4:13: .*write a list/],
    ["a grouped number", edit("9000", "9.000"), /14:10: 9.000 could be 9 or 9000/],
    ["a quoted grouped number", edit("9000", '"9.000"'), /14:11: limits\[0\].max must give a number/],
    ["a number with a comma", edit("9000", "9,000"), /14:11: limits\[0\].max is not valid CEL/],
    ["a quoted version", 'version: "3"', /1:10: version must be a number, and quotes make 3 text/],
    [
      "a window with no unit",
      edit("1d", "60"),
      /15:13: limits\[0\].window must be a whole number with a unit/,
    ],
    ["a misspelt per", edit("per: target", "per: targt"), /16:10: .*Did you mean "target"/],
    ["a misspelt action", edit("action: allow", "action: alow"), /9:\d+: .*Did you mean "allow"/],
    ["a missing key", rule(["when: 'true'"]), /2:5: rules\[0\] needs effect/],
    ["bad CEL", rule(["effect: mcp.a", "when: params.a > parms.b"]), /5:22: .*Did you mean "params"/],
    [
      "CEL that gives no boolean",
      rule(["effect: mcp.a", "when: mission"]),
      /5:11: .*must give true or false/,
    ],
    [
      "an unknown effect",
      edit("small, effect: payment.refund", "small, effect: payment.refnd"),
      /9:28: .*Did you mean "payment.refund"/,
    ],
    ["an unknown field type", edit("order: string", "order: strng"), /4:22: .*Did you mean "string"/],
    ["an unknown field option", edit("min: 1", "mni: 1"), /4:\d+: .*Did you mean "min"/],
    [
      "an unknown type in an object",
      edit("type: integer", "type: integr"),
      /4:\d+: .*Did you mean "integer"/,
    ],
    [
      "a mapping to no param",
      edit("cents: args", "cent: args"),
      /7:\d+: .*no param of payment.refund. Did you mean "cents"/,
    ],
    ["a repeated name", edit("name: café", "name: small"), /10:13: .*repeats the name/],
    [
      "a state that nothing establishes",
      "states:\n  ready: { per: mission }",
      /2:3: states.ready is established by no step/,
    ],
    [
      "an effect in code that is not given",
      "effects:\n  a.b: code",
      /2:8: .*loadPolicy\(path, \{ effects \}\)/,
    ],
    ["a read with no means to call it", "effects:\n  a.b: { read: { tool: get } }", /2:3: .*callTool/],
    ["an unknown preset", "presets: [{ filesytem: {} }]", /1:13: .*Did you mean "filesystem"/],
  ])("%s", async (_, content, message) => {
    const path = policyFile(content);
    const error = await loadPolicy(path).catch((thrown) => thrown);
    expect(error).toMatchObject({ name: "SpragError", code: "invalid_policy" });
    expect(error.message).toMatch(new RegExp(`^${path}:${message.source}`, "m"));
  });

  test("a missing file, or a folder", async () => {
    const path = policyFile("");
    for (const unreadable of [`${path}.missing`, dirname(path)])
      await expect(loadPolicy(unreadable)).rejects.toMatchObject({
        code: "invalid_policy",
        message: expect.stringMatching(/cannot be read/),
      });
  });
});

test("a file's rules name an effect that is defined in code", async () => {
  const content = "rules: [{ name: no, effect: payment.refund, when: params.cents > 1, action: deny }]";
  await expect(openPolicy(content)).rejects.toThrow(/unknown effect "payment.refund"/);
  const { firewall } = await openPolicy(content, { effects: [refund] });
  expect(await evaluate(firewall, refund({ order: "A", cents: 2 }))).toMatchObject({
    reasons: [{ name: "no" }],
  });
  await expect(openPolicy(REFUNDS, { effects: [refund] })).rejects.toThrow(/defined in code too/);
});

test("a tool with no mapping is mcp.<tool>, runs each time, and is blocked where a rule cannot be evaluated", async () => {
  const { call, ran } = await openPolicy(
    "default: allow\nrules: [{ name: big, effect: mcp.get-sum, when: params.a > 100, action: ask }]",
  );
  const decided = [];
  for (const args of [{ a: 1 }, { a: 1 }, { a: 101 }, { a: "101" }, {}, [1]])
    decided.push(gist(await call("get-sum", args)));
  expect(decided).toEqual([
    "unverified",
    "unverified",
    "pending",
    "blocked rule_error",
    "blocked rule_error",
    "blocked invalid_effect",
  ]);
  expect(gist(await call("get *"))).toBe("blocked invalid_effect");
  expect(ran).toHaveLength(2);
});

test("field types make other spellings the same effect, so a denial holds through another tool", async () => {
  const { call, firewall, loaded, path } = await openPolicy(`
effects:
  mail.send:
    params:
      to: { type: set, of: email }
      at: instant
      file: { type: path, base: outbox }
      fee: { type: money, currency: USD, optional: true }
tools:
  send: { effect: mail.send }
  send_one: { effect: mail.send, params: { to: "[args.who]", at: args.time, file: args.path, fee: args.?fee } }
`);
  const { request } = await call("send", {
    to: ["a@x.org", "A@X.org"],
    at: "2027-01-04T10:00:00+01:00",
    file: "a",
  });
  expect(request.effect.params.file).toBe(join(dirname(path), "outbox/a"));
  await owner(firewall, "ana").deny(request.id, { digest: request.digest, reason: "No." });

  const reworded = { who: "a@x.org", time: "2027-01-04T09:00:00Z", path: "b/../a" };
  expect(gist(await call("send_one", reworded))).toBe("blocked denied");
  expect(loaded.callFor("send_one", { ...reworded, fee: "1.50" }).effect.params.fee.minor).toBe(150);
  expect((await call("send_one", { who: "a@x.org" })).reasons).toMatchObject([
    { code: "invalid_effect", field: "at" },
  ]);
});

test("a declared effect reads back through another tool, and its mapping says what replies mean", async () => {
  const stock = { bolts: 5 };
  const text = (value, isError = false) => ({ isError, content: [{ type: "text", text: String(value) }] });
  const callTool = (_, { item }) => (item in stock ? text(`{"count": ${stock[item]}}`) : text("down", true));
  const { call, loaded } = await openPolicy(
    `default: allow
effects:
  stock.add:
    params: { item: string, count: integer }
    read: { tool: get_stock, args: { item: params.item }, state: "json(result.content[0].text)" }
    expect: '{"count": before.count + params.count}'
tools:
  add: { effect: stock.add, notApplied: 'error.startsWith("Refused")', cost: { fees: result.fee * 2 } }
limits: [{ name: fees, effect: "*", max: 100 }]`,
    { callTool },
  );
  const add = async (count, reply, item = "bolts") => gist(await call("add", { item, count }, {}, reply));

  expect(await add(2, () => Object.assign(stock, { bolts: 7 }))).toBe("verified");
  expect(await add(3, () => text("done"))).toBe("mismatch");
  expect(await add(4, () => text("Refused: full", true))).toBe("failed");
  expect(await add(5, () => text("Refused is only a word here"))).toBe("mismatch");
  expect(await add(6, () => text("Crashed", true))).toBe("mismatch");
  expect(await add(7, () => text("done"), "nuts")).toBe("blocked read_failed");
  expect(loaded.cost("add", { fee: 4 })).toEqual({ fees: 8 });
});

test("only deny rules apply to a tool in pass", async () => {
  const content = `pass: [read]
rules:
  - { name: env, effect: mcp.read, when: 'params.path.endsWith(".env")', action: deny }
  - { name: all, effect: "*", action: ask }`;
  const refusals = async (text, args) => {
    const { loaded } = await openPolicy(text);
    return loaded.checkPass(loaded.callFor("read", args)).map(({ code }) => code);
  };
  expect(await refusals(content, { path: "a.md" })).toEqual([]);
  expect(await refusals(content, { path: ".env" })).toEqual(["rule"]);
  expect(await refusals(content, {})).toEqual(["rule_error"]);
  expect(await refusals(`mode: observe\n${content}`, { path: ".env" })).toEqual([]);
  expect(await refusals(`mode: observe\n${content}`, { path: Number.NaN })).toEqual(["invalid_effect"]);
});

test("every YAML sample in the manual passes check", async () => {
  const pages = ["policy-files", "testing"].map((name) => readFileSync(`docs/${name}.md`, "utf8"));
  const samples = [...pages.join("\n").matchAll(/```yaml\n(\w.*?)```/gs)];
  expect(samples.length).toBeGreaterThan(3);
  for (const [, sample] of samples) expect((await checkPolicy(policyFile(sample))).errors).toEqual([]);
});
