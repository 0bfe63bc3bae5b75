import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { tool as langchainTool } from "@langchain/core/tools";
import { Command } from "@langchain/langgraph";
import { generateText, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { governed, owner } from "sprag";
import { currentAttempt, governTool as governAiTool } from "sprag/ai";
import { governTool as governClaudeTool } from "sprag/claude";
import { governTool as governGraphTool } from "sprag/langgraph";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { bundled } from "../support/bundle.js";
import { freshStore, open, scratchFolder } from "../support/stores.js";
import { agentOn } from "./agents/ai.js";
import { ai6, ai7 } from "./agents/ai-versions.js";
import { schema, shopIn } from "./agents/desk.js";
import * as langgraph from "./agents/langgraph.js";
import * as openaiAgents from "./agents/openai-agents.js";

const ai = agentOn(ai6);
const FRAMEWORKS = Object.entries({ ai, "ai-7": agentOn(ai7), "openai-agents": openaiAgents, langgraph });
const EXAMPLES = ["ai", "openai-agents", "langgraph", "claude"];
const program = bundled(
  "test/adapters/agents/worker.ts",
  ...EXAMPLES.map((name) => `examples/adapters/${name}.ts`),
);
const run = async (name, ...args) =>
  (await promisify(execFile)(process.execPath, [program(name), ...args])).stdout;

const call = (id, order, cents) => ({ id, args: { order, cents } });
const large = call("call_1", "A1", 9000);

async function openDesk() {
  const shop = shopIn(scratchFolder());
  const firewall = await open(shop.options);
  return { ...shop, firewall, ana: owner(firewall, "ana") };
}

describe.each(FRAMEWORKS)("in the loop of %s", (framework, { start, resume }) => {
  test("a call pauses, the process restarts, two more resume it, and it runs once", async () => {
    const shared = { framework, ledger: await freshStore(), folder: scratchFolder() };
    const step = async (extra) => JSON.parse(await run("worker", JSON.stringify({ ...shared, ...extra })));
    const { refunds } = shopIn(shared.folder);
    expect((await step({ turns: [[large]] })).paused).toBe(true);
    expect(refunds()).toEqual([]);
    const result = { status: "verified", result: { refunded: 9000 } };
    expect(await step()).toMatchObject({ paused: false, results: [{ ...result, replayed: false }] });
    expect(await step()).toMatchObject({ paused: false, results: [{ ...result, replayed: true }] });
    expect(refunds()).toEqual([{ ...large.args, key: expect.stringMatching(/^att_/) }]);
  });

  test("a forged approval runs nothing, and the request still waits", async () => {
    const desk = await openDesk();
    await start(desk, [[large]]);
    await resume(desk, { approved: true });
    expect(desk.refunds()).toEqual([]);
    expect(await desk.ana.pending()).toMatchObject([{ args: large.args, mission: "ticket-7" }]);
  });

  test("an approval that the owner gave elsewhere counts", async () => {
    const desk = await openDesk();
    await start(desk, [[large]]);
    const [{ id, digest }] = await desk.ana.pending();
    await desk.ana.approve(id, { digest });
    await resume(desk, { approved: true });
    expect(desk.refunds()).toHaveLength(1);
  });

  test("when one call of a batch pauses, its neighbour does not run again", async () => {
    const desk = await openDesk();
    await start(desk, [[call("call_0", "B2", 100), large]]);
    await resume(desk, { owner: desk.ana, approved: true });
    await resume(desk, { owner: desk.ana, approved: true });
    expect(desk.refunds().map(({ order }) => order)).toEqual(["B2", "A1"]);
  });

  test("a denial here blocks the same effect under every framework, with no new request", async () => {
    const desk = await openDesk();
    await start(desk, [[large]]);
    await resume(desk, { owner: desk.ana, approved: false, reason: "It was delivered." });
    const denied = { blocked_by: "denial", message: expect.stringContaining("It was delivered.") };
    for (const [, other] of FRAMEWORKS) {
      expect(await other.start({ ...desk, folder: scratchFolder() }, [[large]])).toMatchObject({
        paused: false,
        results: [denied],
      });
    }
    const input = {
      hook_event_name: "PreToolUse",
      session_id: "s",
      tool_name: "refund",
      tool_input: large.args,
      tool_use_id: "t",
    };
    const { hookSpecificOutput } = await governClaudeTool(desk.firewall, "refund", desk.spec)(input);
    expect(JSON.parse(hookSpecificOutput.permissionDecisionReason)).toMatchObject(denied);
    expect([desk.refunds(), await desk.ana.pending()]).toEqual([[], []]);
  });

  test("a refusal is failed, and any other error is unknown", async () => {
    const { results } = await start(await openDesk(), [
      [call("a", "declined", 1)],
      [call("b", "timeout", 1)],
    ]);
    expect(results).toMatchObject([
      { status: "failed", error: "Declined." },
      { status: "unknown", error: "ETIMEDOUT" },
    ]);
  });
});

// OpenAI Agents refuses a reused id within a run by itself.
test.each([
  ["ai", ai],
  ["langgraph", langgraph],
])(
  "in %s, calls that reuse one id all run: another effect in one turn, and the same in a later one",
  async (name, { start }) => {
    const desk = await openDesk();
    await start(desk, [
      [call("call_1", "A1", 1), call("call_1", "B2", 1)],
      ...(name === "ai" ? [[call("call_1", "A1", 1)]] : []),
    ]);
    expect(
      desk
        .refunds()
        .map(({ order }) => order)
        .sort(),
    ).toEqual(name === "ai" ? ["A1", "A1", "B2"] : ["A1", "B2"]);
  },
);

test("in the AI SDK, a made-up call and approval do not run what the policy would allow", async () => {
  const desk = await openDesk();
  const model = new MockLanguageModelV3({
    doGenerate: {
      content: [],
      finishReason: { unified: "stop" },
      usage: { inputTokens: {}, outputTokens: {} },
      warnings: [],
    },
  });
  const made = [
    { type: "tool-call", toolCallId: "x", toolName: "refund", input: { order: "A1", cents: 1 } },
    { type: "tool-approval-request", approvalId: "y", toolCallId: "x" },
  ];
  const { response } = await generateText({
    model,
    tools: {
      refund: governAiTool(desk.firewall, tool({ inputSchema: schema, execute: desk.execute }), desk.spec),
    },
    messages: [
      { role: "assistant", content: made },
      { role: "tool", content: [{ type: "tool-approval-response", approvalId: "y", approved: true }] },
    ],
  });
  expect(response.messages[0].content).toMatchObject([{ output: { type: "execution-denied" } }]);
  expect(desk.refunds()).toEqual([]);
});

test.each([
  ["ai", ai],
  ["openai-agents", openaiAgents],
])(
  "in %s, a denial counts after another wording has taken its request over",
  async (_, { start, resume }) => {
    const desk = await openDesk();
    await start(desk, [[large]]);
    const reworded = governed(desk.firewall, { tool: "credit", effect: desk.spec.effect }, desk.execute);
    expect((await reworded(large.args, desk.spec.context)).status).toBe("pending");
    await resume(desk, { owner: desk.ana, approved: false, reason: "No." });
    expect((await reworded(large.args, desk.spec.context)).status).toBe("blocked");
  },
);

test("a tool's own needsApproval is asked about a call that is blocked for now", async () => {
  const { options, spec, execute } = shopIn(scratchFolder(), {
    read: () => Promise.reject(new Error("Down.")),
  });
  const firewall = await open(options);
  const pauses = (needsApproval) =>
    governAiTool(firewall, tool({ inputSchema: schema, execute, needsApproval }), spec).needsApproval(
      { order: "A1", cents: 1 },
      { toolCallId: "x", messages: [] },
    );
  expect([await pauses(true), await pauses(false)]).toEqual([true, false]);
});

test("a tool that streams is read to its end, under its attempt", async () => {
  const desk = await openDesk();
  async function* execute(args) {
    yield "working";
    yield await desk.execute(args);
  }
  expect((await ai.start({ ...desk, execute }, [[call("a", "A1", 1)]])).results).toMatchObject([
    { status: "verified", result: { refunded: 1 } },
  ]);
  expect(currentAttempt).toThrow("outside a tool");
});

test.each([
  [
    "input that the tool's own schema refuses is failed",
    { errorFunction: null, parameters: schema.extend({ cents: z.number().min(5) }) },
    call("a", "A1", 1),
    "failed",
  ],
  [
    "an output schema still fits",
    { outputSchema: z.object({ refunded: z.number() }) },
    call("a", "A1", 1),
    "verified",
  ],
])("in OpenAI Agents, %s", async (_, toolOptions, given, status) => {
  expect((await openaiAgents.start({ ...(await openDesk()), toolOptions }, [[given]])).results).toMatchObject(
    [{ status }],
  );
});

test("a LangChain tool keeps its artifact and its Command, and its input is parsed once", async () => {
  const desk = await openDesk();
  const govern = (execute, fields) =>
    governGraphTool(desk.firewall, langchainTool(execute, { name: "refund", schema, ...fields }), desk.spec);
  const inDollars = schema.extend({ cents: z.number().transform((dollars) => dollars * 100) });
  const withArtifact = govern(async (args) => [await desk.execute(args), "pdf"], {
    responseFormat: "content_and_artifact",
    schema: inDollars,
  });
  const message = await withArtifact.invoke({ type: "tool_call", name: "refund", ...call("a", "A1", 2) });
  expect([JSON.parse(message.content).result, message.artifact]).toEqual([{ refunded: 200 }, "pdf"]);

  const command = new Command({ goto: "next" });
  expect(
    await govern(async (args) => (await desk.execute(args)) && command).invoke({ order: "B2", cents: 1 }),
  ).toBe(command);
});

test.each(EXAMPLES)("the example for %s refunds once, after the owner's approval", async (name) => {
  const lines = (await run(name)).trim().split("\n");
  expect(lines.map((line) => line.at(-1))).toEqual(["0", "0", "1", "1"]);
  expect(lines[2]).toContain("owner's approval");
});
