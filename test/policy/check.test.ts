import { checkPolicy, testPolicy } from "@sprag/policy";
import { describe, expect, test } from "vitest";
import { gist, openPolicy, policyFile } from "./files.js";

const placed = (findings) => findings.map(({ line, column, message }) => `${line}:${column} ${message}`);

test("check names each mistake once, whatever its kind", async () => {
  const { errors } = await checkPolicy(
    policyFile(`defualt: ask
rules:
  - { name: a, effect: mcp.a, action: alow }
  - { name: b, effect: pay.out, action: deny }
  - { name: c, effect: mcp.c, when: params.x >, action: deny }
limits:
  - { name: d, effect: "*", max: -1, windw: 1m }
`),
  );
  expect(placed(errors)).toEqual([
    expect.stringMatching(/^1:1 .*Did you mean "default"/),
    expect.stringMatching(/^3:39 .*Did you mean "allow"/),
    expect.stringMatching(/^4:24 .*unknown effect "pay.out"/),
    expect.stringMatching(/^5:47 .*not valid CEL/),
    expect.stringMatching(/^7:34 limits\[0\].max must be 0 or more/),
    expect.stringMatching(/^7:38 .*Did you mean "window"/),
  ]);
});

describe("check warns of what can never match", () => {
  const warningsOf = async (entries) => {
    const head = `effects: { pay.out: { params: { cents: integer, tip: { type: integer, optional: true } } }, in.code: code }
tools: { pay: { effect: pay.out } }
pass: [look]
`;
    const { errors, warnings } = await checkPolicy(policyFile(head + entries));
    expect(errors).toEqual([]);
    return warnings.map(({ message }) => message);
  };
  const rule = (effect, when, action = "ask") =>
    `rules: [{ name: r, effect: ${effect}, when: '${when}', action: ${action} }]`;

  test.each([
    [rule("pay.out", "1 > 2"), /no input makes it true/],
    [rule("pay.out", "params.cents > 1 && false"), /no input makes it true/],
    [rule("pay.out", "params.cents > 100 && params.cents <= 100"), /no input makes it true/],
    [rule("mcp.a", 'actor == "a" && actor == "b"'), /no input makes it true/],
    [rule("pay.out", "params.cent > 1"), /no param "cent". Did you mean "cents"/],
    [rule("mcp.pay", "true"), /mapped to pay.out/],
    [rule("mcp.look", "true"), /only deny rules apply/],
    [rule("mcp.a", 'target.exists(t, t == "x")'), /always empty/],
    ['limits: [{ name: l, effect: "*", max: 5 }]', /misses the calls of look/],
    ["breakers: [{ name: b, effect: mcp.look, failures: 5, coolDown: 1m }]", /misses the calls of look/],
    [`presets: [{ filesystem: { base: . } }]\n${rule("file.read", "true")}`, /misses the calls of read_file/],
    [rule("pay.out", "params.tip > 1"), /Test has\(params.tip\) first/],
    [rule("mcp.a", "params.force"), /Test has\(params.force\) first/],
    [rule("pay.out", "before != null"), /always null/],
    [
      'rules: [{ name: a, effect: pay.out, action: allow }, { name: b, effect: "pay.*", action: deny }]',
      /"b" always matches/,
    ],
    ["states: { s: { per: mission } }\nsteps: [{ effect: mcp.a, establishes: [s] }]", /trustReply/],
  ])("%s", async (entries, message) => {
    expect(await warningsOf(entries)).toEqual([expect.stringMatching(message)]);
  });

  test.each([
    rule("pay.out", "params.cents >= 100 && params.cents <= 100"),
    rule("pay.out", "params.cents > 100 || params.cents < 50"),
    rule("in.code", 'params.any > 1 && before.paid && "x" in target'),
    rule("mcp.look", "true", "deny"),
    rule('"*"', "true"),
    rule("pay.out", "has(params.tip) && params.tip > 1"),
    rule("pay.out", "params.?tip.orValue(0) > 1"),
    'limits: [{ name: l, effect: "pay.*", max: 5 }]',
    'rules: [{ name: a, effect: "mcp.*", action: allow }, { name: b, effect: mcp.a, action: deny }]',
  ])("and not of %s", async (entries) => {
    expect(await warningsOf(entries)).toEqual([]);
  });
});

test("an absent flag is false where the file declares it, and a misspelt one still blocks", async () => {
  const { call, path } = await openPolicy(`default: allow
effects:
  push: { params: { force: &flag { type: boolean, optional: true } } }
  wipe: { params: { dryRun: *flag } }
  drop: { params: { force: *flag } }
tools: { push: { effect: push }, wipe: { effect: wipe }, drop: { effect: drop } }
rules:
  - { name: forced, effect: push, when: params.force, action: deny }
  - { name: real, effect: wipe, when: "!params.dryRun && true", action: deny }
  - { name: misspelt, effect: drop, when: params.froce, action: deny }
`);
  expect(gist(await call("push"))).toBe("unverified");
  expect(gist(await call("push", { force: true }))).toBe("blocked forced");
  expect(gist(await call("wipe"))).toBe("blocked real");
  expect(gist(await call("wipe", { dryRun: true }))).toBe("unverified");
  expect(gist(await call("drop", { force: true }))).toBe("blocked rule_error");
  expect(placed((await checkPolicy(path)).warnings)).toEqual([expect.stringMatching(/no param "froce"/)]);
});

describe("a file with 60,000 keys", () => {
  const keys = (write) => Array.from({ length: 60_000 }, (_, index) => write(`key${index}`)).join("");

  // Each ends in a syntax error, which would be the one finding if the whole were parsed.
  test.each([
    ["YAML", `${keys((key) => `${key}: 1\n`)}]`],
    ["a rule", `rules:\n- name: a\n${keys((key) => `  ${key}: 1\n`)}]`],
    ["JSON", `{${keys((key) => `"${key}":1,`)}]`],
  ])("is refused from its start alone when they are unknown, in %s", async (_, text) => {
    const { errors } = await checkPolicy(policyFile(text));
    expect(errors[0].message).toContain('unknown key "key0"');
    expect(errors.length).toBeLessThanOrEqual(1000);
  });

  test("is valid when they are names of its own", async () => {
    const text = `effects: { a.b: { params: { c: { type: alias, table: { ${keys((key) => `${key}: d,`)} } } } } }`;
    expect((await checkPolicy(policyFile(text))).errors).toEqual([]);
  });
});

describe("a file's tests", () => {
  const POLICY = `default: allow
mode: observe
effects: { db.backup: code, db.drop: code, pay.out: { params: { cents: integer } } }
pass: [look]
rules:
  - { name: big, effect: pay.out, when: params.cents > 100, action: ask }
  - { name: busy, effect: db.drop, when: before.users > 0, action: deny }
  - { name: night, effect: mcp.ring, when: time.getHours() < 6, action: deny }
limits: [{ name: rate, effect: [mcp.ping, mcp.look], max: 3, window: 1m }]
breakers: [{ name: flaky, effect: mcp.send, failures: 2, coolDown: 30s }]
states: { backed_up: { per: target, ttl: 1h } }
steps: [{ effect: db.backup, establishes: [backed_up] }, { effect: db.drop, requires: [backed_up] }]
tests:
`;
  const run = async (...calls) => {
    const [{ failure }] = await testPolicy(
      policyFile(
        `${POLICY}  - name: t\n    calls:\n${calls.map((call) => `      - { ${call} }\n`).join("")}`,
      ),
    );
    return failure && placed([failure])[0];
  };

  test("go through limits, breakers, runbooks, owners and replays", async () => {
    const drop = "effect: db.drop, before: { users: 0 }, target: prod, expect:";
    const failure = await run(
      "tool: ping, times: 3, expect: allow",
      "tool: ping, expect: block, by: rate",
      "tool: look, expect: allow, by: pass",
      "tool: ping, after: 61s, expect: allow",
      "tool: send, times: 2, outcome: mismatch, expect: allow",
      "tool: send, expect: block, by: flaky",
      "tool: send, after: 30s, expect: allow",
      "effect: db.backup, params: { n: 1 }, target: staging, expect: allow",
      "effect: db.backup, params: { n: 2 }, target: prod, outcome: mismatch, expect: allow",
      `${drop} block, by: backed_up`,
      "effect: db.backup, params: { n: 3 }, target: prod, expect: allow",
      "effect: db.drop, before: { users: 2 }, target: prod, expect: block, by: busy",
      `${drop} allow`,
      "effect: pay.out, params: { cents: 5 }, expect: allow",
      "effect: pay.out, params: { cents: 5 }, expect: replay",
      "effect: pay.out, params: { cents: 500 }, expect: ask, by: big, answer: deny",
      "effect: pay.out, params: { cents: 500 }, expect: block, by: denied",
      "tool: ring, expect: allow",
      "tool: ring, after: 13h, expect: block, by: night",
    );
    expect(failure).toBeUndefined();
  });

  test.each([
    ["tool: ping, times: 4, expect: allow", /^16:9 .*\(time 4 of 4\) expected allow, and got block by rate/],
    [
      "effect: pay.out, params: { cents: 500 }, expect: ask, by: rate",
      /expected ask by rate, and got ask by big/,
    ],
    ["effect: pay.out, params: { cent: 500 }, expect: block", /got block by invalid_effect/],
    ["effect: db.drop, target: a, expect: block, by: busy", /got block by rule_error/],
  ])("fail on %s", async (call, message) => {
    expect(await run(call)).toMatch(message);
  });

  test.each([
    ["expect: allow", /needs either tool/],
    ["tool: ping, params: { a: 1 }, expect: allow", /params goes only with effect/],
    ["tool: ping, before: 1, expect: allow", /an effect that has a read/],
  ])("refuse %s", async (call, message) => {
    await expect(run(call)).rejects.toThrow(message);
  });

  test("must exist", async () => {
    await expect(testPolicy(policyFile("default: ask"))).rejects.toThrow(/has no tests/);
  });
});
