import { testPolicy } from "@sprag/policy";
import { openFirewall } from "sprag";
import { begin, isPassed } from "sprag/host";
import { expect, test } from "vitest";
import { openPolicy, policyFile } from "./files.js";

test("the most exact key maps a tool, in whatever order the keys are written", async () => {
  const keys = ["*", "run_*", "run_s*", "prod/*", "prod/run_*", "run_sql", "prod/run_sql"];
  for (const order of [keys, keys.toReversed()]) {
    const tools = Object.fromEntries(order.map((key) => [key, { effect: `mcp.k${keys.indexOf(key)}` }]));
    const { loaded } = await openPolicy(JSON.stringify({ tools }));
    const keyFor = (tool, server) => keys[loaded.callFor(tool, {}, {}, server).effect.type.at(-1)];
    expect(["run_sql", "run_sh", "run_x", "x"].map((tool) => [keyFor(tool, "prod"), keyFor(tool)])).toEqual([
      ["prod/run_sql", "run_sql"],
      ["prod/run_*", "run_s*"],
      ["prod/run_*", "run_*"],
      ["prod/*", "*"],
    ]);
  }
});

test.each([
  [["get_*"], "get_a", undefined, true],
  [["get_*"], "wipe", "get_things", false],
  [["a/get"], "get", "a", true],
  [["a/get"], "get", "b", false],
  [["a/get"], "get", undefined, false],
  [["a/get"], "a/get", undefined, true],
  [["a/*"], "a/wipe", "b", false],
  [["io.github/my db/get_*"], "get_a", "io.github/my db", true],
  [["*", "!wipe"], "wipe", "a", false],
  [["a/*", "!*_all"], "wipe_all", "a", false],
  [["get", "!a/get"], "get", "a", false],
  [["a/get", "!get"], "get", "a", true],
])("in code, pass %j for %s on %s is %s", async (pass, tool, server, expected) => {
  const firewall = await openFirewall({ store: ":memory:", policy: { pass } });
  expect(isPassed(firewall, tool, server)).toBe(expected);
  await firewall.close();
});

test("a passed glob never swallows a mapped tool", async () => {
  const { loaded, firewall } = await openPolicy(`
presets: [{ filesystem: { base: . } }]
pass: ["*", "fs/*", query, staging/sql]
tools: { sql: { effect: mcp.sql }, prod/query: { effect: mcp.sql }, "drop_*": { effect: mcp.sql } }`);
  const cases = [
    ["fs", "other", "passed"],
    ["fs", "read_file", "passed"],
    ["fs", "create_directory", "pending"],
    ["fs", "drop_all", "pending"],
    ["staging", "sql", "passed"],
    ["prod", "sql", "pending"],
    ["staging", "query", "passed"],
    ["prod", "query", "pending"],
  ];
  for (const [server, tool, status] of cases) {
    const begun = await begin(firewall, loaded.callFor(tool, { path: "a" }, {}, server));
    expect([server, tool, begun.status, loaded.isPassed(tool, server)]).toEqual([
      server,
      tool,
      status,
      status === "passed",
    ]);
  }
});

test("rules, mappings and tests see the server, and null where there is none", async () => {
  const results = await testPolicy(
    policyFile(`
tools: { "sql_*": { effect: mcp.sql, params: { via: tool, on: server } } }
rules:
  - { name: staging, effect: mcp.sql, when: 'server == "staging" && params.on == server && params.via == "sql_run"', action: allow }
  - { name: nameless, effect: "*", when: server == null, action: deny }
tests:
  - name: by server
    calls:
      - { tool: sql_run, server: staging, expect: allow, by: staging }
      - { tool: sql_run, expect: block, by: nameless }
      - { tool: wipe, server: staging, expect: ask, answer: approve }
      - { tool: wipe, server: prod, expect: ask }`),
  );
  expect(results).toEqual([{ name: "by server" }]);
});

const SURVEYED = `
pass: [look, peek]
tools: { prod/save: { effect: mcp.write } }
rules:
  - { name: a, effect: [mcp.wipe, mcp.peek], action: deny }
  - { name: b, effect: mcp.drop, when: server == "prod", action: deny }
  - { name: c, effect: mcp.send, when: has(params.all), action: deny }
  - { name: d, effect: [mcp.send, mcp.write], when: params.n < 5, action: allow }
  - { name: e, effect: mcp.other, when: server == "dev", action: ask }
`;

test.each([
  ["default: ask", "prod", ["drop", "peek", "wipe"], ["other", "send"]],
  ["default: ask", undefined, ["peek", "wipe"], ["drop", "other", "save", "send"]],
  ["default: deny", "prod", ["drop", "other", "peek", "wipe"], ["send"]],
  ["default: deny", "dev", ["drop", "peek", "save", "wipe"], ["other", "send"]],
  ["mode: observe", "prod", [], ["drop", "other", "send", "wipe"]],
])(
  "under %s, a survey of %s names what is always denied and what is unmapped",
  async (head, server, denied, unmapped) => {
    const { loaded } = await openPolicy(head + SURVEYED);
    const tools = ["drop", "look", "other", "peek", "save", "send", "wipe"];
    expect(loaded.survey(tools, server)).toEqual({ denied, unmapped });
  },
);
