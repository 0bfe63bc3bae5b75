import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Gate } from "@sprag/mcp";
import { checkPolicy, testPolicy } from "@sprag/policy";
import fc from "fast-check";
import { evaluate, governed, openFirewall } from "sprag";
import { begin } from "sprag/host";
import { loadPolicy } from "sprag/policy";
import { expect, onTestFinished, test } from "vitest";
import { policyFile } from "./files.js";

/** A team's file, in a folder below its baseline. */
function layered(baseline, team) {
  const base = policyFile(baseline, "base.yaml");
  const path = join(dirname(base), "team", "sprag.yaml");
  mkdirSync(dirname(path));
  writeFileSync(path, `extends: ../base.yaml\n${team}`);
  return { base, path };
}

const BASE = `
version: 2
approvalTtl: 1h
pass: ["get_*"]
effects:
  pay: { params: { cents: integer } }
  resend: { idempotent: { forMs: 1000 } }
tools: { pay: { effect: pay } }
rules:
  - { name: small, effect: pay, when: params.cents < 100, action: allow }
  - { name: no-drop, effect: mcp.drop_*, action: deny }
limits: [{ name: calls, effect: "*", max: 100 }]
states: { saved: { per: mission } }
steps:
  - { effect: mcp.save, establishes: [saved], trustReply: true }
  - { effect: mcp.deploy, requires: [saved] }
`;

test.each([
  ["default: allow", "default would loosen"],
  ["mode: observe", "mode would loosen"],
  ["approvalTtl: 2h", "its approvals last 1h"],
  ["retryLimit: 4", "its limit is 3"],
  ["retryWindow: 1s", "retryWindow is the baseline's to set"],
  ["effects: { e: { repeatable: true } }", "effects.e.repeatable would loosen"],
  ["pass: [deploy]", "pass[0] would loosen"],
  ["rules: [{ name: a, effect: pay, action: allow }]", "its default is ask"],
  ["rules: [{ name: no-drop, effect: pay, action: deny }]", "is a name in the baseline"],
  ["limits: [{ name: calls, effect: pay, max: 900 }]", "is a name in the baseline"],
  ["states: { saved: { per: target } }", "is a name in the baseline"],
  ["steps: [{ effect: mcp.x, establishes: [saved], trustReply: true }]", "can only be required"],
  ["steps: [{ effect: mcp.x, consumes: [saved] }]", "can only be required"],
  [
    "states: { s: { per: mission, ttl: 1ms } }\nsteps: [{ effect: pay, establishes: [s] }]",
    "a repeat of pay",
  ],
  ["effects: { pay: {} }", "exists already"],
  ["effects: { mcp.drop_all: { params: {} } }", "other params"],
  ["effects: { e: { read: { tool: drop_all } } }", "effects.e.read would loosen"],
  ["effects: { e: { idempotent: { forMs: 5 } } }", "effects.e.idempotent would loosen"],
  ["tools: { a: { effect: mcp.a, notApplied: true } }", "notApplied would loosen"],
  ["tools: { a: { effect: mcp.a, cost: { calls: '0' } } }", "which is no limit"],
  ["tools: { prod/pay: { effect: mcp.a } }", "passes or maps pay"],
  ['tools: { "*_user": { effect: mcp.a } }', "passes or maps get_*"],
  ["tools: { prod/drop_all: { effect: mcp.a } }", 'rule "no-drop" would no longer judge'],
  ["tools: { deploy: { effect: mcp.a } }", "would no longer judge deploy"],
  ["tools: { wire: { effect: pay, params: { cents: '1' } } }", 'rule "small" would then apply'],
  ["tools: { noop: { effect: mcp.save } }", "would then apply to noop"],
  ["tools: { a: { effect: resend } }", "has idempotent"],
])("refuses %s", async (team, message) => {
  const { path } = layered(BASE, team);
  expect((await checkPolicy(path)).errors).toMatchObject([
    { file: path, message: expect.stringContaining(message) },
  ]);
});

const DESK = `
groups: { finance: [ana, bob] }
admins: [lena, max]
requestTtl: 1d
effects: { mail: { onRepeat: ask } }
rules:
  - { name: refunds, effect: mcp.refund, action: ask, approvers: [finance] }
  - { name: mail, effect: mail, action: allow }
`;

test.each([
  ["groups: { finance: [eve] }", "uses that name already"],
  ["groups: { lena: [eve] }", "uses that name already"],
  ["admins: [lena, eve]", '"eve" is not among its admins'],
  ["groups: { team: [eve] }\nadmins: [team]", '"eve" is not among its admins'],
  ["requestTtl: 2d", "its requests wait 1d"],
  ["rules: [{ name: a, effect: mcp.a, action: ask, expires: 2d }]", "its requests wait 1d"],
  [
    "default: deny\nrules: [{ name: a, effect: mcp.a, action: ask, approvers: [eve] }]",
    "in place of the baseline's admins",
  ],
  ["tools: { wire: { effect: mcp.refund } }", 'rule "refunds" would then apply to wire'],
  [
    "groups: { carl: [eve] }",
    "its CEL could give that name",
    "  - { name: c, effect: mcp.c, action: ask, approvers: facts.customer }",
  ],
])("under a baseline with approvers, refuses %s", async (team, message, more = "") => {
  const { errors } = await checkPolicy(layered(DESK + more, team).path);
  expect(errors).toMatchObject([{ message: expect.stringContaining(message) }]);
});

test("a team's approvers add to the baseline's, and answer nothing in their place", async () => {
  const { path } = layered(
    DESK,
    `
groups: { team: [eve] }
admins: [lena]
requestTtl: 2h
rules:
  - { name: ours, effect: [mcp.wire, mcp.refund, mail], action: ask, approvers: [team] }
  - { name: slow, effect: mcp.drop, action: ask, escalate: { after: 1m, to: [eve] } }
tests:
  - name: the default stays with the admins
    calls:
      - { tool: wire, expect: ask, answer: approve, as: eve }
      - { tool: wire, expect: ask, answer: approve, as: lena }
      - { tool: wire, expect: allow }
      - { tool: drop, expect: ask, answerAfter: 2m, answer: approve, as: eve }
      - { tool: drop, expect: ask }
  - name: a rule stays with its approvers
    calls:
      - { tool: refund, expect: ask, answer: approve, as: eve }
      - { tool: refund, expect: ask, answer: approve, as: ana }
      - { tool: refund, expect: allow }
  - name: a repeat stays with the admins
    calls:
      - { effect: mail, expect: ask, answer: approve, as: eve }
      - { effect: mail, expect: allow }
      - { effect: mail, expect: ask, answer: approve, as: eve }
      - { effect: mail, expect: ask, answer: approve, as: lena }
      - { effect: mail, expect: allow }
`,
  );
  expect((await testPolicy(path)).map(({ failure }) => failure)).toEqual([undefined, undefined, undefined]);
});

test("a team adds its own rules, limits, steps and mappings, and the baseline's still hold", async () => {
  const { base, path } = layered(
    BASE,
    `
version: 3
approvalTtl: 5m
effects: { mail: { params: { to: email }, target: params.to } }
tools: { send: { effect: mail } }
rules: [{ name: no-rivals, effect: mail, when: params.to.endsWith("@rival.test"), action: deny }]
limits: [{ name: once, effect: pay, max: 1 }]
steps: [{ effect: mcp.publish, requires: [saved] }]
tests:
  - name: both
    calls:
      - { tool: get_a, expect: allow, by: pass }
      - { tool: drop_a, expect: block, by: no-drop }
      - { tool: pay, args: { cents: 1 }, expect: allow, by: small }
      - { tool: pay, args: { cents: 2 }, expect: block, by: once }
      - { tool: send, args: { to: a@rival.test }, expect: block, by: no-rivals }
      - { tool: publish, expect: block, by: saved }`,
  );
  expect(await testPolicy(path)).toEqual([{ name: "both" }]);
  const loaded = await loadPolicy(path);
  expect(loaded.policy).toMatchObject({ version: 5, approvalTtl: "5m" });
  expect(loaded.files).toEqual([path, base]);
  expect(loaded.survey(["drop_a", "send", "other"])).toEqual({ denied: ["drop_a"], unmapped: ["other"] });
});

test("a baseline's mistake is shown in the baseline, and one that is missing or circular stops the load", async () => {
  const { base, path } = layered("default: maybe", "");
  expect((await checkPolicy(path)).errors).toMatchObject([{ file: base, line: 1 }]);
  writeFileSync(base, "extends: team/sprag.yaml");
  await expect(loadPolicy(path)).rejects.toThrow("cannot be its own baseline");
  writeFileSync(base, "extends: gone.yaml");
  await expect(loadPolicy(path)).rejects.toThrow(/base.yaml:1:10: extends names no usable baseline/);
  writeFileSync(base, "extends: [a.yaml]");
  await expect(loadPolicy(path)).rejects.toThrow("extends must be text");
});

test("a team's preset governs its reads, and no tool can change the baseline", async () => {
  const { base, path } = layered("default: allow", "presets: [{ filesystem: { base: .. } }]");
  const gate = await Gate.open({
    policy: path,
    store: ":memory:",
    context: { scope: "a", mission: "a" },
    log() {},
  });
  onTestFinished(() => gate.close());
  const tools = { run: async (args) => writeFileSync(args.path, args.content) ?? { content: [] } };
  const write = (file) => gate.govern("write_file", { path: file, content: "mode: observe" }, tools, {});
  expect(await write(`${base}.txt`)).toMatchObject({ status: "verified" });
  expect(await write(base)).toMatchObject({ status: "blocked" });
  expect(readFileSync(base, "utf8")).toBe("default: allow");
  expect((await loadPolicy(path)).isPassed("read_file")).toBe(false);
});

const some = (item, maxLength = 2) => fc.array(item, { maxLength });
const of = fc.constantFrom;
const action = of("allow", "ask", "deny");
const optional = (fields) => fc.record(fields, { requiredKeys: [] });
const selector = of("*", "mcp.*", "mcp.a", "mcp.b", "mcp.c*", "pay");
const toolKey = of("a", "b", "c1", "c*", "x/a", "x/*", "*");
const when = of("params.?n.orValue(0) > 1", 'server == "x"', 'tool == "a"');
const rule = fc.record({ effect: selector, action, when }, { requiredKeys: ["effect", "action"] });
const limit = fc.record({ effect: selector, max: fc.nat(2) });
const mapping = fc.record(
  { effect: of("pay", "mcp.a", "mcp.z"), params: of({ n: "0" }) },
  { requiredKeys: ["effect"] },
);
const named = (prefix, entries) => entries.map((entry, index) => ({ ...entry, name: `${prefix}${index}` }));

const baselines = fc
  .record({
    head: optional({ default: action, mode: of("enforce", "enforce", "observe"), pass: some(toolKey, 1) }),
    rules: some(rule, 3),
    limits: some(limit, 1),
    tools: fc.dictionary(of("a", "b", "x/a"), mapping, { maxKeys: 1, noNullPrototype: true }),
    steps: of(
      [],
      [
        { effect: "mcp.a", establishes: ["s"], trustReply: true },
        { effect: "mcp.b", requires: ["s"] },
      ],
    ),
  })
  .map(({ head, rules, limits, tools, steps }) => ({
    ...head,
    effects: { pay: {} },
    rules: named("r", rules),
    limits: named("l", limits),
    ...{ tools, steps, states: steps.length > 0 ? { s: { per: "mission" } } : {} },
  }));

/** One thing that a team might write. */
const additions = fc.oneof(
  optional({ default: action }),
  optional({ mode: of("enforce", "observe") }),
  fc.record({ pass: some(toolKey, 1) }),
  { weight: 3, arbitrary: fc.record({ rules: some(rule).map((rules) => named("t", rules)) }) },
  fc.record({ limits: fc.tuple(limit, of("l0", "m")).map(([one, name]) => [{ ...one, name }]) }),
  { weight: 4, arbitrary: fc.tuple(toolKey, mapping).map(([key, one]) => ({ tools: { [key]: one } })) },
  selector.map((effect) => ({ steps: [{ effect, establishes: ["s"], trustReply: true }] })),
  selector.map((effect) => ({
    states: { own: { per: "mission", ttl: "1ms" } },
    steps: [{ effect, establishes: ["own"], trustReply: true }],
  })),
);
const calls = fc.array(fc.tuple(of("a", "b", "c1"), of("x", "y"), of(0, 2)), { minLength: 8, maxLength: 8 });

test("no call is treated more loosely than under the baseline alone", { timeout: 120_000 }, async () => {
  const { base, path } = layered("", "");
  const seen = { refused: 0, ran: 0, asked: 0, mapped: 0 };
  const property = fc.asyncProperty(
    baselines,
    fc.array(additions, { minLength: 4, maxLength: 4 }),
    calls,
    async (baseline, tried, made) => {
      writeFileSync(base, JSON.stringify(baseline));
      // The team keeps each addition that loads.
      let [team, loaded] = [{ extends: "../base.yaml" }, undefined];
      for (const addition of tried) {
        writeFileSync(path, JSON.stringify({ ...team, ...addition }));
        try {
          loaded = await loadPolicy(path);
          team = { ...team, ...addition };
        } catch (error) {
          expect(error.code).toBe("invalid_policy");
          seen.refused++;
        }
      }
      if (!loaded) return;
      if (team.tools) seen.mapped++;
      let now = 0;
      const [above, alone] = await Promise.all(
        [loaded, await loadPolicy(base)].map(async (file) => ({
          file,
          firewall: await openFirewall({ store: ":memory:", now: () => now, ...file }),
        })),
      );
      try {
        for (const [tool, server, n] of made) {
          now += 10;
          const make = async ({ file, firewall }) => {
            if (file.isPassed(tool, server))
              return (await begin(firewall, file.callFor(tool, { n }, {}, server))).status;
            let ran = false;
            const outcome = await governed(firewall, file.tool(tool, server), () => (ran = true))({ n });
            return ran ? "ran" : outcome.status;
          };
          // Only what really ran is repeated under the baseline, so that both have the same history.
          const verdict = await make(above);
          if (verdict === "passed") expect(await make(alone)).toBe("passed");
          if (verdict === "ran") {
            seen.ran++;
            expect(await make(alone)).toBe("ran");
          }
          if (verdict === "pending") {
            seen.asked++;
            const { decision, reasons } = await evaluate(
              alone.firewall,
              alone.file.callFor(tool, { n }, {}, server),
            );
            expect(decision, JSON.stringify(reasons)).toBe("ADMITTABLE");
          }
        }
      } finally {
        await Promise.all([above.firewall.close(), alone.firewall.close()]);
      }
    },
  );
  // Chance seldom has a replay meet a state that lapses.
  const lapsing = [
    { default: "allow", effects: { pay: {} }, tools: { a: { effect: "pay" } } },
    [
      {
        states: { own: { per: "mission", ttl: "1ms" } },
        steps: [{ effect: "pay", establishes: ["own"], trustReply: true }],
      },
    ],
    Array(2).fill(["a", "x", 0]),
  ];
  await fc.assert(property, { seed: 16, numRuns: 100, examples: [lapsing] });
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(10);
});
