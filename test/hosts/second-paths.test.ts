// The hook, `sprag test` and the outbox decide and record as `governed` does.
import { spawn } from "node:child_process";
import { symlinkSync, unlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { defineEffect, field, governed, owner } from "sprag";
import { governTool } from "sprag/claude";
import { jsonDocument, openRuns } from "sprag/runs";
import { expect, test } from "vitest";
import { z } from "zod";
import { BIN, json, sprag } from "../cli/command.js";
import { approve } from "../support/shop.js";
import { all, freshStore, open, scratchFolder } from "../support/stores.js";

const POLICY = `default: allow
pass: [Read]
effects:
  shell.run: { params: { command: string }, opaque: true, onRepeat: run }
  order.refund:
    params: { order: string }
    read: { tool: get_order, args: { order: params.order } }
tools:
  Bash: { effect: shell.run }
  Refund: { effect: order.refund }
rules:
  - { name: notes, effect: mcp.Read, when: 'params.file_path == "notes.txt"', action: deny }
tests:
  - name: the shell is no way around a refused read
    calls:
      - { tool: Read, args: { file_path: todo.txt }, expect: allow, by: pass }
      - { tool: Bash, args: { command: ls }, expect: allow }
      - { tool: Read, args: { file_path: notes.txt }, expect: block, by: notes }
      - { tool: Bash, args: { command: cat notes.txt }, expect: ask, by: opaque }
`;

function setUp() {
  const folder = scratchFolder();
  const [policy, store] = [join(folder, "sprag.yaml"), join(folder, "sprag.db")];
  writeFileSync(policy, POLICY);
  async function hook(tool_name, tool_input, hook_event_name = "PreToolUse") {
    const child = spawn(process.execPath, [BIN, "hook", "--policy", policy, "--store", store]);
    const tool_use_id = JSON.stringify(tool_input);
    child.stdin.end(JSON.stringify({ hook_event_name, session_id: "s", tool_use_id, tool_name, tool_input }));
    return JSON.parse(await text(child.stdout)).hookSpecificOutput;
  }
  return { policy, store, hook };
}

test("the hook records a refused read, so that the shell then needs an owner", async () => {
  const { hook, store } = setUp();
  expect(await hook("Read", { file_path: "todo.txt" })).toBeUndefined();
  expect(await hook("Read", { file_path: "todo.txt" }, "PostToolUse")).toBeUndefined();
  expect((await hook("Read", { file_path: "notes.txt" })).permissionDecision).toBe("deny");
  expect((await hook("Bash", { command: "cat notes.txt" })).permissionDecision).toBe("deny");
  expect(await json("history", "--store", store)).toMatchObject([
    { type: "blocked", tool: "Read", reasons: [{ name: "notes" }] },
    { type: "requested", request: { reasons: [{ code: "opaque" }] } },
  ]);
});

test("sprag test does the same", async () => {
  expect(await sprag("test", setUp().policy)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("1 passed"),
  });
});

test("an effect that is read through a tool stops only itself under the hook, and check says so", async () => {
  const { hook, policy } = setUp();
  expect((await hook("Bash", { command: "ls" }))?.permissionDecision).not.toBe("deny");
  expect(await hook("Refund", { order: "A1" })).toMatchObject({
    permissionDecision: "deny",
    permissionDecisionReason: expect.stringContaining("A hook cannot call the tool get_order"),
  });
  expect((await sprag("check", policy)).stdout).toMatch(
    /:7:\d+:? note: .*sprag hook cannot read order.refund back/,
  );
});

test.each([
  ["the tool has changed where a path leads", "current", undefined],
  ["another hook has changed the input", "v2", true],
])("the hook settles its claim after %s", async (_, path, inputDiffered) => {
  const folder = scratchFolder();
  writeFileSync(join(folder, "v1"), "");
  symlinkSync("v1", join(folder, "current"));
  const params = z.object({ path: field.path({ base: folder }) });
  const remove = defineEffect({ type: "file.remove", params, target: (p) => p.path });
  const firewall = await open({ effects: [remove], policy: { default: "allow" } });
  const hook = governTool(firewall, "Remove", { effect: remove });
  const input = { session_id: "s", tool_name: "Remove", tool_use_id: "t1" };

  await hook({ ...input, hook_event_name: "PreToolUse", tool_input: { path: "current" } });
  unlinkSync(join(folder, "current"));
  await hook({ ...input, hook_event_name: "PostToolUse", tool_input: { path }, tool_response: "ok" });
  const [, settled] = await all(firewall.history());
  expect([settled.status, settled.inputDiffered]).toEqual(["unverified", inputDiffered]);
  expect(await all(firewall.receipts())).toHaveLength(1);
});

test("deferred calls that asked an owner wait, also after a failed read under a looser policy", async () => {
  const bank = { sent: 0, isDown: false };
  const wire = defineEffect({
    type: "pay.wire",
    params: z.object({ cents: z.number() }),
    read: () => (bank.isDown ? Promise.reject(new Error("503")) : { sent: bank.sent }),
    expect: (_, before) => ({ sent: before.sent + 1 }),
  });
  const [place, root] = [await freshStore(), join(scratchFolder(), "root")];
  async function start(rules) {
    const firewall = await open({ ...place, effects: [wire], policy: { default: "allow", rules } });
    const pay = governed(firewall, { tool: "pay", effect: wire }, () => void bank.sent++);
    return {
      firewall,
      pay,
      runs: await openRuns(firewall, { root, resources: { m: jsonDocument() }, tools: [pay] }),
    };
  }
  const strict = await start([{ name: "wires", effect: wire, action: "ask" }]);
  // The two share one request, which names only the first of them.
  const { id } = await strict.runs.execute(({ defer }) => {
    for (const _ of [1, 2]) defer(strict.pay, { cents: 900_000 });
  });

  bank.isDown = true;
  const { runs, firewall } = await start([]);
  const statuses = async () => (await runs.get(id)).deliveries.map(({ status }) => status);
  expect(await statuses()).toEqual(["blocked", "blocked"]);
  bank.isDown = false;
  await runs.resume();
  expect([await statuses(), bank.sent]).toEqual([["pending", "pending"], 0]);

  const ana = owner(firewall, "ana");
  await approve(ana, { request: (await ana.pending())[0] });
  await runs.resume();
  expect([await statuses(), bank.sent]).toEqual([["verified", "pending"], 1]);
});
