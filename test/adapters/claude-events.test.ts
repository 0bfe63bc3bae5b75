// What the hook answers, and what it makes of each way in which Claude says that a tool has or has not ended.
// The inputs have the shapes that Claude Code sends. The commands are only text.
import { defineEffect, owner } from "sprag";
import { governTool } from "sprag/claude";
import { abandon, begin, run } from "sprag/host";
import { expect, test } from "vitest";
import { z } from "zod";
import { gate, openShop } from "../support/shop.js";
import { all } from "../support/stores.js";

const shell = defineEffect({ type: "shell.run", params: z.object({ command: z.string() }), onRepeat: "run" });
const ALLOW = { default: "allow" };
const HOST = { ask: "host" };
const REFUND = { tool_name: "refund", tool_input: { order: "A1", cents: 900 } };

const decisionOf = ({ hookSpecificOutput }) => hookSpecificOutput?.permissionDecision;
const told = ({ hookSpecificOutput: output }) =>
  JSON.parse(output.permissionDecisionReason ?? output.additionalContext);

async function openHook(policy, options?) {
  const desk = await openShop({ policy, effects: [shell] });
  const { firewall } = desk;
  function fire(hook_event_name, more?) {
    const call = { tool_name: "Bash", tool_input: { command: "git push" }, tool_use_id: "toolu_1" };
    const isAboutCall = /ToolUse|Denied/.test(hook_event_name);
    const input = { hook_event_name, session_id: "s", ...(isAboutCall && call), ...more };
    const name = input.tool_name ?? "Bash";
    const effect = name.endsWith("refund") ? desk.refund : ({ command }) => shell({ command });
    return governTool(firewall, name, { effect }, options)(input);
  }
  const again = (more?) => fire("PreToolUse", { tool_use_id: "toolu_2", ...more });
  const settled = async () =>
    (await all(firewall.history())).flatMap(({ type, status }) => (type === "settled" ? [status] : []));
  async function approve(how?) {
    const [{ id, digest }] = await desk.ana.pending();
    await desk.ana.approve(id, { digest, ...how });
  }
  return { ...desk, fire, again, settled, approve };
}

test.each([
  ["the default allows", ALLOW, undefined],
  ["a rule allows", { rules: [{ name: "all", effect: "*", action: "allow" }] }, undefined],
  ["the policy only observes", { mode: "observe", default: "deny" }, undefined],
  ["the policy asks", { default: "ask" }, "deny"],
  ["the policy denies", { default: "deny" }, "deny"],
])("where %s, Claude's own prompt is not skipped", async (_, policy, answer) => {
  expect(decisionOf(await (await openHook(policy)).fire("PreToolUse"))).toBe(answer);
});

test("only an owner's approval of the very call is answered allow, and a grant is not", async () => {
  const { fire, again, approve, firewall } = await openHook({ default: "ask" });
  await fire("PreToolUse");
  await approve();
  expect(decisionOf(await again())).toBe("allow");
  await owner(firewall, "ana").grant({ effect: "payment.refund", maxUses: 1, until: "2028-01-01T00:00:00Z" });
  expect(await fire("PreToolUse", { ...REFUND, tool_use_id: "toolu_3" })).toEqual({});
});

test.each([
  [{}, "ask"],
  [{ permission_mode: "default" }, "ask"],
  [{ permission_mode: "acceptEdits" }, "ask"],
  [{ permission_mode: "dontAsk" }, "deny"],
  [{ permission_mode: "bypassPermissions" }, "deny"],
  [{ permission_mode: "default", turn_id: "a turn of Codex" }, "deny"],
])("with ask: host, a question under %o is answered %s", async (more, answer) => {
  const { fire, ana } = await openHook({ default: "ask" }, HOST);
  expect(decisionOf(await fire("PreToolUse", more))).toBe(answer);
  expect(await ana.pending()).toHaveLength(answer === "ask" ? 0 : 1);
});

test("a prompt that led to a reply may be put again, and one that did not goes to an owner", async () => {
  const { fire, again } = await openHook({ default: "ask" }, HOST);
  await fire("PreToolUse");
  await fire("PostToolUse", { tool_response: { stdout: "" } });
  expect(decisionOf(await again())).toBe("ask");
  await fire("Stop");
  expect(told(await again({ tool_use_id: "toolu_3" })).status).toBe("pending");
});

test.each([
  ["PostToolUse", { tool_response: { stdout: "", interrupted: false } }, "unverified", undefined],
  ["PostToolUse", { tool_response: { isError: true, content: [] } }, "unverified", "ended with an error"],
  ["PostToolUseFailure", { error: "Exit code 2", is_interrupt: false }, "unverified", "ended with an error"],
  ["PostToolUseFailure", { error: "Interrupted", is_interrupt: true }, "unknown", "may or may not"],
  ["PostToolUse", { tool_response: { stdout: "", interrupted: true } }, "unknown", "may or may not"],
  ["PostToolUse", { tool_response: { backgroundTaskId: "b6" } }, undefined, "only started"],
  ["PostToolUse", { tool_response: { status: "async_launched" } }, undefined, "only started"],
  [
    "PostToolUse",
    { tool_input: { command: "git push", run_in_background: true } },
    undefined,
    "only started",
  ],
  ["PermissionDenied", { reason: "Auto mode refused it." }, "failed", undefined],
])("%s with %o settles as %s", async (event, more, status, message) => {
  const { fire, settled } = await openHook(ALLOW);
  await fire("PreToolUse");
  const answer = await fire(event, more);
  if (message) expect(told(answer).message).toContain(message);
  else expect(answer).toEqual({});
  expect(await settled()).toEqual(status ? [status] : []);
});

test.each([
  ["PostToolBatch", {}],
  ["Stop", {}],
  ["StopFailure", {}],
  ["Interrupt", {}],
  ["SessionEnd", {}],
  ["PostToolUseFailure", { error: "Interrupted", is_interrupt: true }],
])(
  "after %s, a command that got no reply is a request at once, and runs when approved",
  async (event, more) => {
    const { fire, again, settled, approve } = await openHook(ALLOW);
    await fire("PreToolUse");
    await fire(event, more);
    expect(await settled()).toEqual(["unknown"]);
    expect(told(await again()).status).toBe("pending");
    await approve();
    expect(decisionOf(await again())).toBe("allow");
  },
);

test("work in the background is verified at the end of the turn in which a read first shows it", async () => {
  const { fire, shop, settled } = await openHook(ALLOW);
  await fire("PreToolUse", REFUND);
  await fire("PostToolUse", { ...REFUND, tool_response: { backgroundTaskId: "b6" } });
  await fire("Stop");
  shop.apply(REFUND.tool_input);
  await fire("Stop");
  expect(await settled()).toEqual(["unknown", "verified"]);
});

test.each([
  ["Stop", { session_id: "another" }, []],
  ["Stop", { background_tasks: [{ id: "a1", type: "subagent" }] }, ["main"]],
  ["SubagentStop", { agent_id: "a1" }, ["subagent"]],
  ["Stop", { background_tasks: [] }, ["main", "subagent"]],
  ["SessionEnd", {}, ["main", "subagent"]],
])("%s with %o ends only the claims of %j", async (event, more, ended) => {
  const { fire, again, firewall, ana } = await openHook(ALLOW);
  await fire("PreToolUse", { tool_input: { command: "main" } });
  await again({ tool_input: { command: "subagent" }, agent_id: "a1" });
  await begin(firewall, { tool: "job", effect: shell({ command: "job" }), context: { callId: "s" } });
  expect(await fire(event, more)).toEqual({});
  expect((await ana.unresolved()).map(({ effect }) => effect.params.command)).toEqual(ended);
});

test("abandon leaves alone a tool that Sprag itself is running", async () => {
  const { firewall } = await openHook(ALLOW);
  const [started, ended] = [gate(), gate()];
  const call = { tool: "job", effect: shell({ command: "job" }) };
  const running = run(firewall, call, () => started.open() ?? ended.promise);
  await started.promise;
  expect(await abandon(firewall, () => true)).toEqual([]);
  ended.open();
  expect((await running).status).toBe("unverified");
});

test("one server's tool never replays another's result, and its request names the server", async () => {
  const { fire, again, shop, ana } = await openHook(ALLOW);
  const staging = { ...REFUND, tool_name: "mcp__staging__refund" };
  await fire("PreToolUse", staging);
  await fire("PostToolUse", { ...staging, tool_response: shop.apply(REFUND.tool_input) });
  const production = { ...REFUND, tool_name: "mcp__shop_eu__refund", mcp_server: { name: "shop.eu" } };
  expect(told(await again(production)).status).toBe("pending");
  expect(await ana.pending()).toMatchObject([{ server: "shop.eu" }]);
});

test("an event that the hook does not know, and a turn's end that it cannot record, are told to the user", async () => {
  const { fire, firewall } = await openHook(ALLOW);
  expect(await fire("Setup")).toEqual({ systemMessage: expect.stringContaining('the event "Setup"') });
  expect(decisionOf(await fire("BeforeTool", { tool_name: "Bash" }))).toBe("deny");
  await firewall.close();
  expect(await fire("Stop")).toEqual({ systemMessage: expect.stringContaining("could not settle") });
});
