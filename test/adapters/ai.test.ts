import { owner } from "sprag";
import { governTool, recordAnswers } from "sprag/ai";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { gate } from "../support/shop.js";
import { ai6, ai7, saidIn } from "./agents/ai-versions.js";
import {
  aDate,
  DAY,
  declined,
  expectNoSuccess,
  HOST_ONLY,
  HUGE_PNG,
  LONG_ID,
  openDesk,
  PNG,
  refuses,
  timesOut,
} from "./ordinary.js";

const END = { finishReason: { unified: "stop" }, usage: { inputTokens: {}, outputTokens: {} } };
const GO = [{ role: "user", content: "Go." }];
const callWith = (args) => ({
  type: "tool-call",
  toolCallId: "c1",
  toolName: "act",
  input: JSON.stringify(args),
});

describe.each([
  [6, ai6],
  [7, ai7],
])("AI SDK %i", (version, sdk) => {
  const toolOf = (fields) => sdk.tool({ inputSchema: z.looseObject({}), ...fields });
  const contextOf = (context) =>
    version === 6 ? { experimental_context: context } : { toolsContext: { act: context } };
  const tenantIn = (options) => (version === 6 ? options.experimental_context : options.context).tenant;

  /** One call by a model, or the resume of `messages`. `sees` is the tool's output in the model's next prompt. */
  async function converse(act, { args = {}, messages = GO, ...options } = {}) {
    const script = messages === GO ? [callWith(args)] : [];
    const model = new sdk.MockLanguageModelV3({
      doGenerate: async () => ({
        content: [script.shift() ?? { type: "text", text: "Bye." }],
        warnings: [],
        ...END,
      }),
    });
    const result = await sdk.generateText({
      model,
      tools: { act },
      messages,
      stopWhen: sdk.stepCountIs(2),
      ...options,
    });
    const last = model.doGenerateCalls.at(-1).prompt.at(-1);
    return { result, sees: last.role === "tool" ? last.content.at(-1).output : undefined };
  }

  /** The messages that answer the approval request which ended a turn. */
  function answering(result, answer) {
    const { approvalId } = result.content.find(({ type }) => type === "tool-approval-request");
    const response = { type: "tool-approval-response", approvalId, ...answer };
    return [...GO, ...saidIn(result), { role: "tool", content: [response] }];
  }

  const asError = ({ output }) => ({ type: "error-text", value: output.why });
  async function* breaksOff() {
    yield "working";
    throw new Error("Timed out.");
  }
  test.each([
    [
      "input that the schema refuses",
      { inputSchema: z.object({ n: z.number() }), execute: () => 1 },
      [],
      "Invalid input",
    ],
    ["a refusal", { execute: refuses }, ["not_applied: failed"], "Card declined."],
    ["a result with isError", { execute: () => declined }, ["ended: unverified"], "Card declined."],
    [
      "a result that toModelOutput gives as an error",
      { execute: () => ({ why: "Card declined.", trace: HOST_ONLY }), toModelOutput: asError },
      ["ended: unverified"],
      "Card declined.",
    ],
    ["a throw", { execute: timesOut }, ["error: unknown"], "Timed out."],
    ["a stream that breaks off", { execute: breaksOff }, ["error: unknown"], "Timed out."],
  ])("%s is an error to the model, also when the call is made again", async (_, fields, endings, text) => {
    const desk = await openDesk();
    const tool = governTool(desk.firewall, toolOf(fields), desk.spec);
    const first = await converse(tool);
    expect(await desk.endings()).toEqual(endings);
    for (const { sees } of [first, await converse(tool)]) {
      expect(sees.type).toMatch(/^error-/);
      expect(JSON.stringify(sees)).toContain(text);
      expect(JSON.stringify(sees)).not.toContain(HOST_ONLY);
      expectNoSuccess(sees);
    }
  });

  async function* streams() {
    yield { step: HOST_ONLY };
    yield { step: "done" };
    return HOST_ONLY;
  }
  const dated = {
    inputSchema: z.object({ at: aDate }),
    execute: ({ at }) => ({ year: at.getUTCFullYear() }),
  };
  test.each([
    ["text", { execute: () => "Sent." }],
    ["a stream", { execute: streams }],
    ["a stream from a plain function", { execute: () => streams() }],
    ["a transform", dated, { args: { at: DAY } }],
    ["a change to its own input", { execute: ({ list }) => list.sort() }, { args: { list: [2, 1] } }],
    ["a context", { execute: (_, options) => tenantIn(options) }, contextOf({ tenant: "acme" })],
  ])("of a tool with %s, the model gets the same result bare and governed", async (_, fields, options) => {
    const desk = await openDesk();
    const bare = await converse(toolOf(fields), options);
    const { sees } = await converse(governTool(desk.firewall, toolOf(fields), desk.spec), options);
    const message = expect.stringContaining("carried out");
    expect(sees).toEqual({
      type: "json",
      value: { status: "unverified", message, replayed: false, result: bare.sees.value },
    });
    expect(await desk.endings()).toEqual(["ok: unverified"]);
  });

  test.each([
    [
      "an image",
      ({ output }) => ({
        type: "content",
        value: [{ type: "image-data", data: output.png, mediaType: "image/png" }],
      }),
    ],
    ["text", async ({ output }) => ({ type: "text", value: output.png })],
    ["JSON", ({ output, input }) => ({ type: "json", value: { png: output.png, input } })],
  ])("toModelOutput that gives %s decides what the model sees, on a replay too", async (_, toModelOutput) => {
    const desk = await openDesk();
    const own = toolOf({ execute: () => ({ png: PNG, cookie: HOST_ONLY }), toModelOutput });
    const tool = governTool(desk.firewall, own, desk.spec);
    const first = await converse(tool);
    expect(first.sees).toEqual((await converse(own)).sees);
    expect(first.result.steps[0].toolResults[0].output.result.cookie).toBe(HOST_ONLY);

    const again = JSON.stringify((await converse(tool)).sees);
    expect(again).toContain(PNG);
    expect(again).toContain("did not run again");
    expect(again).not.toContain(HOST_ONLY);
    // A conversation that was saved before the tool was governed.
    const earlier = { toolCallId: "c0", input: {}, output: { png: PNG, cookie: HOST_ONLY } };
    expect(await tool.toModelOutput(earlier)).toEqual(await own.toModelOutput(earlier));
  });

  test("a replay that toModelOutput cannot read shows nothing of the result", async () => {
    const desk = await openDesk();
    const own = toolOf({
      execute: () => ({ at: new Date(DAY), cookie: HOST_ONLY }),
      toModelOutput: ({ output }) => ({ type: "text", value: output.at.toISOString() }),
    });
    const tool = governTool(desk.firewall, own, desk.spec);
    expect((await converse(tool)).sees).toEqual({ type: "text", value: DAY });
    expect((await converse(tool)).sees.value).toMatchObject({
      replayed: true,
      result: "The earlier result cannot be shown again.",
    });
  });

  test("an image that is too large to store is given once, and a replay has no broken one", async () => {
    const desk = await openDesk();
    const own = toolOf({
      execute: () => ({ png: HUGE_PNG, cookie: HOST_ONLY }),
      toModelOutput: ({ output }) => ({
        type: "content",
        value: [{ type: "image-data", data: output.png, mediaType: "image/png" }],
      }),
    });
    const tool = governTool(desk.firewall, own, desk.spec);
    expect(JSON.stringify((await converse(tool)).sees).includes(HUGE_PNG)).toBe(true);
    const { sees } = await converse(tool);
    expect(sees.value).toMatchObject([
      { type: "text", text: expect.stringContaining("too large") },
      { type: "text" },
    ]);
    expect(JSON.stringify(sees)).not.toContain(HOST_ONLY);
  });

  test("a 64-bit id keeps its digits, on a replay too", async () => {
    const desk = await openDesk();
    const tool = governTool(desk.firewall, toolOf({ execute: () => ({ id: BigInt(LONG_ID) }) }), desk.spec);
    for (const { sees } of [await converse(tool), await converse(tool)])
      expect(sees.value.result).toEqual({ id: LONG_ID });
  });

  test("a stream's values, which nothing has scrubbed, are kept back when the effect has secrets", async () => {
    const inputSchema = z.object({ pin: z.string() });
    const desk = await openDesk({ effect: { params: inputSchema, secret: ["pin"] } });
    async function* execute({ pin }) {
      yield `checking ${pin}`;
      yield "sent";
    }
    const tool = governTool(desk.firewall, toolOf({ inputSchema, execute }), desk.spec);
    const results = [];
    for await (const { result } of tool.execute({ pin: HOST_ONLY }, { toolCallId: "c1", messages: GO }))
      results.push(result);
    expect(results).toEqual(["sent"]);
  });

  test("the host gets each value of a stream while the tool is still running", async () => {
    const desk = await openDesk();
    const seen = gate();
    async function* execute() {
      yield "packing";
      await seen.promise;
      yield "sent";
    }
    const chunks = [callWith({}), { type: "finish", ...END }];
    const model = new sdk.MockLanguageModelV3({
      doStream: async () => ({ stream: sdk.simulateReadableStream({ chunks }) }),
    });
    const tools = { act: governTool(desk.firewall, toolOf({ execute }), desk.spec) };
    const outputs = [];
    for await (const part of sdk.streamText({ model, tools, messages: GO }).fullStream) {
      if (part.type !== "tool-result") continue;
      outputs.push(`${part.output.status} ${part.output.result}`);
      seen.open();
    }
    expect([...new Set(outputs)]).toEqual(["in_progress packing", "in_progress sent", "unverified sent"]);
  });

  test("a date is approved as text, and the effect and the tool get it as a date", async () => {
    const desk = await openDesk({ policy: {} });
    const act = governTool(desk.firewall, toolOf(dated), {
      effect: ({ at }) => desk.act({ ms: at.getTime() }),
    });
    const messages = answering((await converse(act, { args: { at: DAY } })).result, { approved: true });
    expect(await desk.ana.pending()).toMatchObject([
      { args: { at: DAY }, effect: { params: { ms: Date.parse(DAY) } } },
    ]);
    const saved = JSON.parse(JSON.stringify(messages));
    expect(await recordAnswers(desk.ana, { tools: { act }, messages: saved })).toHaveLength(1);
    expect((await converse(act, { messages })).sees.value.result).toEqual({ year: 2031 });
  });

  test("a request lands in the tenant that the tool's context names, and so does its answer", async () => {
    const desk = await openDesk({ policy: {} });
    const contextSchema = z.object({ tenant: z.string().toLowerCase() });
    const own = toolOf({ execute: () => "Sent.", ...(version === 7 && { contextSchema }) });
    const act = governTool(desk.firewall, own, {
      ...desk.spec,
      context: (options) => ({ scope: tenantIn(options) }),
    });
    const context = contextOf({ tenant: version === 7 ? "ACME" : "acme" });
    const messages = answering((await converse(act, context)).result, { approved: true });
    const ana = owner(desk.firewall, "ana", { scope: "acme" });
    expect([await desk.ana.pending(), await ana.pending()]).toMatchObject([[], [{ scope: "acme" }]]);

    await expect(recordAnswers(ana, { tools: { act }, messages })).rejects.toThrow();
    expect(await recordAnswers(ana, { tools: { act }, messages, ...context })).toHaveLength(1);
    expect((await converse(act, { messages, ...context })).sees.value.result).toBe("Sent.");
  });
});
