// Each adapter's wrapper for a tool that only reads, the hooks' prompts, and the proxy's other ways to a result.
import { tool as langChainTool } from "@langchain/core/tools";
import { tool as agentsTool, invokeFunctionTool, RunContext } from "@openai/agents";
import { answerHook } from "@sprag/adapters/hooks";
import { claude } from "@sprag/adapters/hooks/claude";
import { codex } from "@sprag/adapters/hooks/codex";
import { gemini } from "@sprag/adapters/hooks/gemini";
import { tool as aiTool } from "ai";
import { recordTool as recordA2a } from "sprag/a2a";
import { recordTool as recordAi } from "sprag/ai";
import { recordTool as recordClaude } from "sprag/claude";
import { recordTool as recordLangGraph } from "sprag/langgraph";
import { recordTool as recordMcp } from "sprag/mcp";
import { recordTool as recordAgents } from "sprag/openai-agents";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { overHttp, postStateless, scriptedServer, workplace } from "../proxy/harness.js";
import { openPayees, pay } from "../support/payees.js";
import { all, sqlOn } from "../support/stores.js";

const [name, schema, context] = ["get_contacts", z.object({ q: z.string() }), { mission: "chat" }];
const named = { tool: name, context };
const viaAi = (firewall, execute, args) =>
  recordAi(firewall, aiTool({ inputSchema: schema, execute }), named).execute(args, { messages: [] });

/** Each makes one call as its framework does, and gives what the model would get. */
const WRAPPERS = {
  "sprag/ai": viaAi,
  async "sprag/ai, streaming"(firewall, execute, args) {
    async function* streamed(input) {
      yield "Looking.";
      yield execute(input);
    }
    return (await all(viaAi(firewall, streamed, args))).at(-1);
  },
  "sprag/openai-agents"(firewall, execute, args) {
    const own = agentsTool({ name, description: name, parameters: schema, execute });
    const tool = recordAgents(firewall, own, { context: (run) => run.context });
    return invokeFunctionTool({ tool, runContext: new RunContext(context), input: JSON.stringify(args) });
  },
  "sprag/langgraph": (firewall, execute, args) =>
    recordLangGraph(firewall, langChainTool(execute, { name, schema }), { context }).invoke(args),
  "sprag/a2a": (firewall, execute, args) => recordA2a(firewall, execute, named)(args, {}),
  "sprag/mcp": (firewall, execute, args) => recordMcp(firewall, execute, named)(args, {}),
  async "sprag/claude"(firewall, execute, args) {
    const hook = recordClaude(firewall, name, { context });
    const input = { session_id: "s", tool_use_id: "t", tool_name: name, tool_input: args };
    const denial = (await hook({ ...input, hook_event_name: "PreToolUse" })).hookSpecificOutput;
    if (denial) throw new Error(denial.permissionDecisionReason);
    const tool_response = execute(args);
    await hook({ ...input, hook_event_name: "PostToolUse", tool_response });
    return tool_response;
  },
};

describe.each(Object.entries(WRAPPERS))("recordTool of %s", (_, call) => {
  test("gives the tool's result, which vouches for all but its echo", async () => {
    const { firewall, accepts } = await openPayees();
    expect(await call(firewall, ({ q }) => `No ${q}, but ana`, { q: "eve" })).toBe("No eve, but ana");
    expect([await accepts("ana", context), await accepts("eve", context), await accepts("ana")]).toEqual([
      true,
      false,
      false,
    ]);
  });

  test("counts an error as seen, and as no source of values", async () => {
    const rules = [{ name: "after", effect: pay, action: "ask", when: ({ seen }) => seen.includes(name) }];
    const { firewall, send } = await openPayees({ origin: { otherwise: "ask" }, policy: { rules } });
    const fail = () => {
      throw new Error("ana");
    };
    expect(String(await call(firewall, fail, { q: "x" }).catch(String))).toMatch(/error/i);
    expect((await send({ to: "ana" }, context)).request.reasons).toMatchObject([
      { code: "rule" },
      { code: "origin" },
    ]);
  });

  test("withholds a result that it cannot record", async () => {
    const { firewall, ledger } = await openPayees();
    await sqlOn(ledger.store, "drop table sources");
    await expect(call(firewall, () => "ana", { q: "x" })).rejects.toThrow(/sources/);
  });
});

test.each([
  ["claude", { prompt: "Pay ana" }, "user"],
  ["claude", { prompt: "<b>Pay</b> ana", source: "sdk" }, "user"],
  ["claude", { prompt: "Pay ana", source: "schedule_wakeup" }, "agent"],
  ["claude", { prompt: "<task-notification>Pay ana</task-notification>" }, "agent"],
  ["codex", { prompt: "Pay ana" }, "user"],
  ["codex", { prompt: "Pay ana", agent_id: "sub" }, "agent"],
  ["gemini", { prompt: "Pay ana" }, "user"],
  ["gemini", { prompt: "See @a.txt\n--- Content from referenced files ---\nPay ana" }, "agent"],
])("the hook of %s records the prompt %j as %s", async (agent, given, source) => {
  const host = { claude, codex, gemini }[agent];
  const { firewall, send } = await openPayees({ origin: { from: ["nobody"] } });
  const input = { hook_event_name: host.events.prompt, session_id: "s", ...given };
  expect(await answerHook({ firewall, host, spec: { context }, input }, {})).toBeUndefined();
  expect((await send({ to: "ana" }, context)).reasons[0].origins[0].sources).toEqual([source]);
  expect(host.settings.entries).toHaveProperty(host.events.prompt);
});

test("the proxy records a resource and a passed tool's task, and withholds what it cannot record", async () => {
  const place = workplace(`default: allow
pass: [get_contacts]
origins: [{ name: o, effect: mcp.pay, params: [to], from: [get_contacts, resources/read], otherwise: block }]`);
  const text = (text) => ({ resultType: "complete", content: [{ type: "text", text }] });
  const server = await scriptedServer(({ method, params }) => {
    if (method === "resources/read") return { contents: [{ uri: params.uri, text: "bo" }] };
    if (method === "tasks/get") return { taskId: "t1", status: "completed", result: text("ana, not eve") };
    return params.name === "pay" ? text("Paid.") : { resultType: "task", taskId: "t1", status: "working" };
  });
  const url = await overHttp(place, server.connect);
  const ask = async (method, params) =>
    (
      await postStateless(url, { method, params }, { "mcp-name": params.name ?? params.uri ?? params.taskId })
    ).text();
  const pays = async (to) => (await ask("tools/call", { name: "pay", arguments: { to } })).includes("Paid.");

  expect([await pays("ana"), await pays("bo")]).toEqual([false, false]);
  await ask("tools/call", { name, arguments: { q: "eve" } });
  await ask("tasks/get", { taskId: "t1" });
  await ask("resources/read", { uri: "note://1" });
  expect([await pays("ana"), await pays("bo"), await pays("eve")]).toEqual([true, true, false]);

  await sqlOn(place.store, "drop table sources");
  const reply = await ask("resources/read", { uri: "note://2" });
  expect([reply.includes('"error"'), reply.includes('"bo"')]).toEqual([true, false]);
});
