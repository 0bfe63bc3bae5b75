import { checkPolicy, importAgentBrake, importJoltrin } from "@sprag/policy";
import { NotApplied, owner, toToolResult } from "sprag";
import { describe, expect, test } from "vitest";
import { gist, openPolicy, policyFile } from "./files.js";

const CLEAN = { errors: [], warnings: [] };

describe("AgentBrake's policy for a keeper of notes", () => {
  async function open() {
    const clock = { now: 0 };
    const { yaml } = await importAgentBrake("test/cases/agentbrake-policy.yaml");
    return { clock, ...(await openPolicy(yaml, { now: () => clock.now })) };
  }

  test("passes check, keeps .env out of reach, and allows only its tools", async () => {
    const { call, path, ran } = await open();
    expect(await checkPolicy(path)).toEqual(CLEAN);
    for (const [tool, args, decided] of [
      ["read_text_file", { path: "notes/.envelope" }, "unverified"],
      ["write_file", { content: "no path" }, "unverified"],
      ["read_text_file", { path: "a/.env.local" }, "blocked granular_rules[0]"],
      ["write_file", { path: [".env"] }, "blocked granular_rules[1]"],
      ["move_file", { source: ".env", destination: "a" }, "blocked granular_rules[2]"],
      ["move_file", { source: "a", destination: ".env" }, "blocked granular_rules[3]"],
      ["delete_file", { path: "a" }, "blocked allowed_tools"],
    ])
      expect(gist(await call(tool, args))).toBe(decided);
    expect(ran).toEqual(["read_text_file", "write_file"]);
  });

  test("its approval rule reaches an owner, and the approved call runs once", async () => {
    const { call, firewall, ran } = await open();
    const move = () => call("move_file", { source: "a", destination: "b" });
    await move();
    const [request] = await owner(firewall, "ana").pending();
    expect(ran).toEqual([]);
    await owner(firewall, "ana").approve(request.id, { digest: request.digest });
    expect([gist(await move()), gist(await move())]).toEqual(["unverified", "pending"]);
    expect(ran).toEqual(["move_file"]);
  });

  test("allows 20 calls in 30 seconds, and 40 in all", async () => {
    const { call, clock, ran } = await open();
    const rounds = [];
    for (; clock.now < 90_000; clock.now += 31_000) {
      for (let count = 0; count < 20; count++) await call("list_directory");
      rounds.push([gist(await call("list_directory")), ran.length]);
    }
    expect(rounds).toEqual([
      ["blocked rate_limit", 20],
      ["blocked rate_limit budget", 40],
      ["blocked budget", 40],
    ]);
  });

  test("its breaker opens for the one tool that fails three times, for 45 seconds", async () => {
    const { call, clock, ran } = await open();
    for (let count = 0; count < 6; count++)
      await call("write_file", {}, {}, () => Promise.reject(new NotApplied("full")));
    expect(ran).toHaveLength(3);
    expect(gist(await call("list_directory"))).toBe("unverified");
    clock.now = 44_999;
    expect(gist(await call("write_file"))).toBe("blocked circuit_breaker");
    clock.now = 45_000;
    expect(gist(await call("write_file"))).toBe("unverified");
  });
});

describe("other AgentBrake policies", () => {
  const imported = (policies) => importAgentBrake(policyFile(JSON.stringify({ policies })));
  const deny = (pattern) => ({ arguments: { q: pattern } });

  test.each([
    [{ allowed_tools: [] }, "a", {}, "blocked allowed_tools"],
    [{ allowed_tools: ["b"], require_approval: ["a"] }, "a", {}, "blocked allowed_tools"],
    [{ denied_tools: ["a"] }, "a", {}, "blocked denied_tools"],
    [{ denied_tools: ["a*"] }, "ab", {}, "unverified"],
    [{ granular_rules: [{ tool: "a", allow_if: deny("^ok") }] }, "a", { q: "okay" }, "unverified"],
    [{ granular_rules: [{ tool: "a", allow_if: deny("^ok") }] }, "a", {}, "blocked granular_rules[0]"],
    [{ granular_rules: [{ tool: "a", deny_if: { arguments: {} } }] }, "a", {}, "blocked granular_rules[0]"],
    [
      { granular_rules: [{ tool: "a", deny_if: deny("^\\d+\"'é$") }] },
      "a",
      { q: "12\"'é" },
      "blocked granular_rules[0]",
    ],
    [{ granular_rules: [{ tool: "a", deny_if: deny("^5$") }] }, "a", { q: 5 }, "blocked granular_rules[0]"],
    [
      {
        granular_rules: [
          { tool: "a", deny_if: deny("x"), action: "request_approval" },
          { tool: "a", deny_if: deny(".") },
        ],
      },
      "a",
      { q: "x" },
      "pending",
    ],
  ])("%j decides %s %j", async (security, tool, args, decided) => {
    const { call } = await openPolicy((await imported({ security })).yaml);
    expect(gist(await call(tool, args))).toBe(decided);
  });

  test("what cannot be carried over is named, and a rule with such a pattern fails closed", async () => {
    const { yaml, notes } = await imported({
      limits: { max_runtime_seconds: 60 },
      security: { granular_rules: [{ tool: "a", deny_if: deny("(?!x)\ndefault: deny"), action: "kill" }] },
    });
    expect(notes.join()).toMatch(/ends no process.*pattern cannot be carried over.*max_runtime_seconds/s);
    const { call } = await openPolicy(yaml);
    expect([gist(await call("a", { q: "x" })), gist(await call("b"))]).toEqual([
      "blocked granular_rules[0]",
      "unverified",
    ]);
  });

  test("a misspelt key, or a file with no rules, is refused", async () => {
    await expect(imported({ security: { alowed_tools: [] } })).rejects.toThrow(
      /Did you mean "allowed_tools"/,
    );
    await expect(imported({})).rejects.toThrow(/would allow everything/);
  });
});

describe("Joltrin's runbooks", () => {
  const imported = (workflows) => importJoltrin(policyFile(JSON.stringify({ workflows })));
  const steps = [
    { id: "prepare", establishes: ["ready"] },
    { id: "go", requires: ["ready"] },
  ];

  test("retiring a database passes check, and runs only in order within one trace", async () => {
    const { call, path, ran } = await openPolicy(
      (await importJoltrin("test/cases/joltrin-runbook.json")).yaml,
    );
    expect(await checkPolicy(path)).toEqual(CLEAN);
    expect(toToolResult(await call("drop_prod_db"))).toMatchObject({
      missing_state: "backup_validated",
      plan: ["take_backup", "validate_backup"],
    });
    expect(gist(await call("validate_backup"))).toBe("blocked backup_taken");
    await call("take_backup");
    await call("validate_backup");
    expect(gist(await call("drop_prod_db", {}, { mission: "other" }))).toBe("blocked backup_validated");
    await call("drop_prod_db");
    expect(ran).toEqual(["take_backup", "validate_backup", "drop_prod_db"]);
  });

  test("one workflow's state does not unlock another's step of the same name", async () => {
    const { call } = await openPolicy((await imported({ a: { steps }, b: { steps } })).yaml);
    await call("a.prepare");
    expect([gist(await call("b.go")), gist(await call("a.go"))]).toEqual(["blocked b.ready", "unverified"]);
  });

  test.each([
    [{}, /must not be empty/],
    [{ a: { steps: [steps[1]] } }, /"ready", which no step establishes/],
    [{ a: { steps: [steps[0], steps[0]] } }, /repeats "prepare"/],
    [
      { a: { steps, safety: [{ name: "s", forbidden: "gone", requires: "ready" }] } },
      /"gone", which no step/,
    ],
    [{ a: { steps: [{ id: "x", requires: ["s"], establishes: ["s"] }] } }, /cycle/],
  ])("%j is refused", async (workflows, message) => {
    await expect(imported(workflows)).rejects.toMatchObject({
      code: "invalid_policy",
      message: expect.stringMatching(message),
    });
  });
});
