// What is particular to the hooks of Codex and Gemini CLI. The inputs have the shapes that the real agents sent.
import { answerHook } from "@sprag/adapters/hooks";
import { claude } from "@sprag/adapters/hooks/claude";
import { codex } from "@sprag/adapters/hooks/codex";
import { gemini } from "@sprag/adapters/hooks/gemini";
import { defineEffect } from "sprag";
import { expect, test } from "vitest";
import { z } from "zod";
import { openShop } from "../support/shop.js";
import { all } from "../support/stores.js";

const shell = defineEffect({ type: "shell.run", params: z.object({ command: z.string() }), onRepeat: "run" });
const ALLOW = { default: "allow" };

async function openHook(host, policy, options = {}) {
  const { firewall, ana } = await openShop({ policy, effects: [shell] });
  const spec = { effect: ({ command }) => shell({ command }) };
  const call = { tool_name: host.settings.shell, tool_input: { command: "make" }, tool_use_id: "call_1" };
  const fire = (hook_event_name, more?) =>
    answerHook(
      { firewall, host, spec, input: { hook_event_name, session_id: "s", cwd: "/app", ...call, ...more } },
      options,
    );
  const events = async (type) => (await all(firewall.history())).filter((event) => event.type === type);
  return { ana, fire, events };
}

test.each([claude, codex, gemini])("$title gives a rule its working folder", async (host) => {
  const rules = [{ name: "here", effect: "*", action: "allow", when: ({ facts }) => facts.cwd === "/app" }];
  const { fire } = await openHook(host, { default: "deny", rules });
  expect(await fire(host.events.before)).toBeUndefined();
  const elsewhere = { cwd: "/etc", tool_use_id: "call_2", tool_input: { command: "ls" } };
  expect(await fire(host.events.before, elsewhere)).toEqual(host.deny(expect.stringContaining("blocked")));
});

test.each([codex, gemini])("$title is never told to ask or to allow", async (host) => {
  const { fire, ana, events } = await openHook(host, { default: "ask" }, { ask: "host" });
  expect(await fire(host.events.before)).toEqual(host.deny(expect.stringContaining("pending")));
  const [{ id, digest }] = await ana.pending();
  await ana.approve(id, { digest });
  expect(await fire(host.events.before, { tool_use_id: "call_2" })).toBeUndefined();
  expect(await events("claimed")).toMatchObject([{ authority: { kind: "answer" } }]);
});

const PATCH = { tool_name: "apply_patch", tool_input: { command: "patch" }, tool_use_id: "inner" };

test("a patch that Codex takes out of a claimed command is that call, and settles it", async () => {
  const { fire, events } = await openHook(codex, ALLOW);
  const inner = { ...PATCH, parent_tool_use_id: "call_1" };
  await fire("PreToolUse");
  expect([await fire("PreToolUse", inner), await fire("PostToolUse", inner)]).toEqual([undefined, undefined]);
  expect(await events("claimed")).toMatchObject([{ tool: "Bash" }]);
  expect(await events("settled")).toEqual([expect.not.objectContaining({ inputDiffered: true })]);
});

test.each([
  ["a patch whose parent has no claim", { ...PATCH, parent_tool_use_id: "call_0" }],
  ["any other call under a claimed parent", { ...PATCH, tool_name: "Bash", parent_tool_use_id: "call_1" }],
])("%s is judged by itself", async (_, inner) => {
  const rules = [
    { name: "no", effect: "*", action: "deny", when: ({ params }) => params.command === "patch" },
  ];
  const { fire } = await openHook(codex, { ...ALLOW, rules });
  await fire("PreToolUse");
  expect(await fire("PreToolUse", inner)).toEqual(codex.deny(expect.stringContaining("blocked")));
});

const said = (text) => ({ llmContent: `<untrusted_context>\n${text}\n</untrusted_context>` });

test.each([
  [said("Output: ok\nProcess Group PGID: 7"), { reply: "ok" }],
  [said("Output: Exit Code: 3\nCommand was cancelled\nProcess Group PGID: 7"), { reply: "ok" }],
  [said("Output: (empty)\nExit Code: 3\nProcess Group PGID: 7"), { reply: "ended" }],
  [said("Output: (empty)\nSignal: 9\nBackground PIDs: 8, 9\nProcess Group PGID: 7"), { reply: "ended" }],
  [{ llmContent: "No.", error: { message: "No." } }, { reply: "ended" }],
  [said("Command was cancelled by user before it could complete."), { status: "unknown" }],
  [said("Command was automatically cancelled because it exceeded the timeout"), { status: "unknown" }],
  [said("Command moved to background (PID: 7). Output hidden."), undefined],
  [{ llmContent: "Command is running in background. PID: 7. Initial output:" }, undefined],
])("Gemini's reply %j settles as %j", async (tool_response, settled) => {
  const { fire, events } = await openHook(gemini, ALLOW);
  await fire("BeforeTool");
  await fire("AfterTool", { tool_response });
  expect(await events("settled")).toMatchObject(settled ? [settled] : []);
});

test("Gemini's reply settles the claim with its arguments in its session, and the same command may run again", async () => {
  const { fire, events } = await openHook(gemini, ALLOW);
  await fire("BeforeTool");
  await fire("BeforeTool", { tool_input: { command: "other" } });
  const stray = await fire("AfterTool", { session_id: "another" });
  expect(stray.hookSpecificOutput.additionalContext).toContain("no claim");
  await fire("AfterTool");
  const [first] = await events("claimed");
  expect(await events("settled")).toMatchObject([{ attemptId: first.attemptId }]);
  expect(await fire("BeforeTool")).toBeUndefined();
  await fire("AfterAgent");
  expect((await events("settled")).map(({ status }) => status)).toEqual(["unverified", "unknown", "unknown"]);
});

test("an MCP tool has the same name and server under Gemini as under the others", async () => {
  const { fire, ana } = await openHook(gemini, { default: "ask" });
  await fire("BeforeTool", {
    tool_name: "mcp_ci_run_job",
    mcp_context: { server_name: "ci", tool_name: "run_job" },
  });
  expect(await ana.pending()).toMatchObject([{ tool: "mcp__ci__run_job", server: "ci" }]);
});
