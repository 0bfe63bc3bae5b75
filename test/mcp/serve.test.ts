import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { importJoltrin } from "@sprag/policy";
import { owner } from "sprag";
import { loadPolicy } from "sprag/policy";
import { describe, expect, test } from "vitest";
import { runbookOf } from "../../packages/mcp/src/server/runbook/workflows.js";
import { BIN } from "../cli/command.js";
import { open, scratchFolder } from "../support/stores.js";
import { connectStdio } from "./clients.js";

const backup = { id: "backup", establishes: ["taken"] };
const safety = [{ name: "keep-a-backup", forbidden: "gone", requires: "valid" }];
const workflows = {
  db: {
    steps: [
      backup,
      { id: "validate", requires: ["taken"], establishes: ["valid"] },
      { id: "drop", establishes: ["gone"] },
      { id: "purge", requires: ["valid"], establishes: ["gone"] },
    ],
    safety,
  },
  cache: { steps: [backup, { id: "flush", requires: ["taken"] }] },
};

async function importRunbook(edit = (yaml) => yaml) {
  const folder = scratchFolder();
  const [source, policy, store] = ["runbook.json", "sprag.yaml", "sprag.db"].map((name) =>
    join(folder, name),
  );
  writeFileSync(source, JSON.stringify({ workflows }));
  writeFileSync(policy, edit((await importJoltrin(source)).yaml));
  return { policy, store, args: [BIN, "serve", "--policy", policy, "--store", store] };
}

async function serve({ args }, generation = 1, options?) {
  const client = await connectStdio(generation, { command: process.execPath, args }, options);
  async function call(name, given) {
    const { structuredContent, content, isError } = await client.callTool({ name, arguments: given });
    expect(JSON.parse(content[0].text)).toEqual(structuredContent);
    expect(isError ?? false).toBe("error" in structuredContent);
    return structuredContent;
  }
  const onStep = (name) => (step, more?) => call(name, { workflow: "db", trace_id: "t1", step, ...more });
  return { client, call, execute: onStep("execute_step"), validate: onStep("validate_step") };
}

describe("sprag serve", { timeout: 60_000 }, () => {
  test("runs a runbook under Joltrin's names, and remembers it after a restart", async () => {
    const files = await importRunbook();
    const { client, call, execute, validate } = await serve(files);
    const { tools } = await client.listTools();
    expect(tools.map(({ name }) => name)).toEqual([
      "read_sop",
      "validate_step",
      "execute_step",
      "read_lessons",
    ]);
    expect(await call("read_sop", { workflow: "db" })).toEqual({
      steps: {
        backup: { requires: [], establishes: ["taken"] },
        validate: { requires: ["taken"], establishes: ["valid"] },
        drop: { requires: [], establishes: ["gone"] },
        purge: { requires: ["valid"], establishes: ["gone"] },
      },
      safety,
    });

    const reason = {
      blocked_by: "keep-a-backup",
      missing_state: "valid",
      message: expect.any(String),
      why: expect.any(String),
      established_by_steps: ["validate"],
      next: "run_established_by_steps",
    };
    expect(await validate("drop")).toEqual({ safe: false, reason });
    expect((await validate("purge")).reason.blocked_by).toBe("precondition");
    const blocked = { ...reason, attempts: 1 };
    expect(await execute("drop", { idempotency_key: "k1" })).toEqual({
      executed: false,
      replayed: false,
      blocked,
    });
    expect((await execute("drop")).blocked.attempts).toBe(2);

    // Neither a validation, another workflow's step nor another trace's unlocks anything.
    expect(await validate("backup")).toEqual({ safe: true });
    await execute("backup", { workflow: "cache", trace_id: "t2" });
    await execute("backup", { trace_id: "t3" });
    expect((await execute("validate", { trace_id: "t2" })).blocked).toMatchObject({ missing_state: "taken" });
    expect((await execute("validate")).executed).toBe(false);

    const first = await execute("backup", { idempotency_key: "k2" });
    expect(first).toEqual({ executed: true, replayed: false, step: "backup", trace: ["backup"] });
    await execute("validate");
    await client.close();

    const next = await serve(files, 2, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
    expect(await next.execute("backup", { idempotency_key: "k2" })).toEqual({ ...first, replayed: true });
    expect(await next.execute("drop", { idempotency_key: "k1" })).toMatchObject({ replayed: true, blocked });
    expect(await next.execute("drop", { idempotency_key: "k2" })).toMatchObject({
      used_for_step: "backup",
      requested_step: "drop",
    });
    expect((await next.execute("drop")).trace).toEqual(["backup", "validate", "drop"]);
    expect((await next.execute("drop", { workflow: "x" })).available_workflows).toEqual(["db", "cache"]);
    expect((await next.execute("drop", { workflow: "cache" })).available_steps).toEqual(["backup", "flush"]);

    const { lessons, stats } = await next.call("read_lessons", { workflow: "db" });
    expect(lessons).toMatchObject([
      { workflow: "db", step: "validate", missing_state: "taken", runs: 2, run_first: ["backup"] },
      { step: "drop", blocked_by: "keep-a-backup", runs: 1, run_first: ["backup", "validate"] },
    ]);
    const rules = [
      { blocked_by: "keep-a-backup", blocked_runs: 1, recovered_runs: 1 },
      { blocked_by: "precondition", blocked_runs: 2, recovered_runs: 1 },
    ];
    expect(stats).toEqual([{ workflow: "db", runs: 3, rules }]);
  });

  test("rules, owners and the retry limit apply", async () => {
    const asks = "retryLimit: 1\nrules:\n  - { name: ask, effect: db.backup, action: ask }";
    const files = await importRunbook((yaml) => yaml.replace(/^rules:/m, asks));
    const { execute } = await serve(files);
    expect((await execute("drop")).blocked.next).toBe("run_established_by_steps");
    expect((await execute("drop")).blocked.next).toBe("stop_and_ask");
    expect(await execute("backup")).toMatchObject({ executed: false, blocked: { blocked_by: "approval" } });
    const ana = owner(await open({ store: files.store }), "ana");
    const [{ id, digest }] = await ana.pending();
    await ana.approve(id, { digest });
    expect((await execute("backup")).trace).toEqual(["backup"]);
  });

  test("observe mode runs a step, and says what would have blocked it", async () => {
    const { execute, validate } = await serve(await importRunbook((yaml) => `mode: observe\n${yaml}`));
    expect(await validate("backup")).toEqual({ safe: true });
    expect((await validate("drop")).safe).toBe(false);
    expect(await execute("drop")).toMatchObject({
      executed: true,
      would_have_blocked: { blocked_by: "keep-a-backup" },
    });
  });

  test("ends by itself when its input does", async () => {
    const { args } = await importRunbook();
    const ended = await new Promise((resolve) =>
      execFile(process.execPath, args, (...all) => resolve(all)).stdin.end(),
    );
    expect(ended).toEqual([null, "", ""]);
  });
});

test.each([
  ["no steps", () => "default: allow", "has no steps"],
  [
    "a glob",
    () => 'steps: [{ effect: "mcp.*", establishes: [a], trustReply: true }]\nstates: { a: { per: mission } }',
    "one effect",
  ],
  ["a step that needs a read", (yaml) => yaml.replace("trustReply: true", "trustReply: false"), "trustReply"],
])("a policy with %s is not served", async (_, edit, message) => {
  const { policy } = await importRunbook(edit);
  await expect(loadPolicy(policy).then(runbookOf)).rejects.toThrow(message);
});
