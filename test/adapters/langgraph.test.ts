import { AIMessage, ToolMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import {
  Annotation,
  Command,
  interrupt,
  MemorySaver,
  MessagesAnnotation,
  START,
  StateGraph,
} from "@langchain/langgraph";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { createAgent, createMiddleware, FakeToolCallingModel } from "langchain";
import { governed } from "sprag";
import { governTool, recordAnswer } from "sprag/langgraph";
import { describe, expect, test } from "vitest";
import { z } from "zod";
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

const toolOf = (execute, fields?) => tool(execute, { name: "act", schema: z.looseObject({}), ...fields });
const State = Annotation.Root({
  ...MessagesAnnotation.spec,
  notes: Annotation({ reducer: (notes, note) => [...notes, note], default: () => [] }),
});
const thread = { configurable: { thread_id: "t" } };
const callOf = (id, args = {}, name = "act") => ({ id, name, args });

/** A new graph of one tool node. Two with the same calls are one node that is run twice, as after a lost checkpoint. */
function graphOf(tools, calls = [callOf("c1")], options = {}) {
  const graph = new StateGraph(State)
    .addNode("tools", new ToolNode(tools))
    .addEdge(START, "tools")
    .compile({ checkpointer: new MemorySaver() });
  const input = { messages: [new AIMessage({ content: "", tool_calls: calls })] };
  return {
    graph,
    input,
    start: () => graph.invoke(input, { ...thread, ...options }),
    resume: (resume) => graph.invoke(new Command({ resume }), thread),
  };
}
const sees = async (act, { args, ...options } = {}) =>
  (await graphOf([act], [callOf("c1", args)], options).start()).messages.at(-1);
const resultsIn = ({ messages }) => messages.slice(1).map(({ content }) => JSON.parse(content).result);
const questionIn = (state) => state.__interrupt__[0].value;

const failure = { content: "Card declined.", status: "error", tool_call_id: "c1", artifact: HOST_ONLY };
async function* breaksOff() {
  yield HOST_ONLY;
  throw new Error("Timed out.");
}
test.each([
  ["input that the schema refuses", () => 1, [], "did not match", { schema: z.object({ n: z.number() }) }],
  ["a refusal", refuses, ["not_applied: failed"], "Card declined."],
  ["a result with isError", () => declined, ["ended: unverified"], "Card declined."],
  [
    "a ToolMessage with the status error",
    () => new ToolMessage(failure),
    ["ended: unverified"],
    "Card declined.",
  ],
  [
    "a Command with such a message",
    () => new Command({ update: { notes: HOST_ONLY, messages: [new ToolMessage(failure)] } }),
    ["ended: unverified"],
    "Card declined.",
  ],
  [
    "a Command with such a message as an object",
    () => new Command({ update: { messages: [{ role: "tool", ...failure }] } }),
    ["ended: unverified"],
    "Card declined.",
  ],
  ["a throw", timesOut, ["error: unknown"], "Timed out."],
  ["a stream that breaks off", breaksOff, ["error: unknown"], "Timed out."],
  [
    "a missing artifact",
    () => "Sent.",
    ["error: unknown"],
    "pair",
    { responseFormat: "content_and_artifact" },
  ],
])(
  "%s is an error to the model, also when the call is made again",
  async (_, execute, endings, text, fields) => {
    const desk = await openDesk();
    const act = governTool(desk.firewall, toolOf(execute, fields), desk.spec);
    const first = await sees(act);
    expect(await desk.endings()).toEqual(endings);
    for (const { status, content } of [first, await sees(act)]) {
      expect([status, content]).toEqual(["error", expect.stringContaining(text)]);
      expect(content).not.toContain(HOST_ONLY);
      expectNoSuccess(content);
    }
  },
);

async function* streams() {
  yield HOST_ONLY;
  return "Sent.";
}
test.each([
  ["text", () => "Sent."],
  ["a stream", streams],
  ["an artifact", () => ["Sent.", { pdf: HOST_ONLY }], { responseFormat: "content_and_artifact" }],
  ["a transform", ({ at }) => at.toUTCString(), { schema: z.object({ at: aDate }) }, { args: { at: DAY } }],
  ["a context", (_, { context }) => context.tenant, {}, { context: { tenant: "acme" } }],
])(
  "of a tool with %s, the model gets the same result bare, governed and replayed",
  async (_, execute, fields, options) => {
    const desk = await openDesk();
    const bare = await sees(toolOf(execute, fields), options);
    const act = governTool(desk.firewall, toolOf(execute, fields), desk.spec);
    for (const replayed of [false, true]) {
      const { content, artifact, status } = await sees(act, options);
      const message = expect.stringContaining("carried out");
      expect(JSON.parse(content)).toEqual({ status: "unverified", message, replayed, result: bare.content });
      expect([artifact, status]).toEqual([bare.artifact, "success"]);
    }
  },
);

const blocks = [
  { type: "text", text: "Paid." },
  { type: "image", data: PNG, mimeType: "image/png" },
];
const message = () => new ToolMessage({ content: blocks, artifact: HOST_ONLY, tool_call_id: "c1" });
test.each([
  ["content blocks", () => blocks],
  ["a ToolMessage", message],
  ["a Command", () => new Command({ update: { notes: HOST_ONLY, messages: [message()] } })],
])("a tool that returns %s leaves the same state bare, governed and run again", async (_, execute) => {
  const desk = await openDesk();
  const stateAfter = async (act, id = "c1") => {
    const { notes, messages } = await graphOf([act], [callOf(id)]).start();
    const { content, artifact, tool_call_id } = messages.at(-1);
    return { notes, content, artifact, tool_call_id };
  };
  const [bare, act] = [
    await stateAfter(toolOf(execute)),
    governTool(desk.firewall, toolOf(execute), desk.spec),
  ];
  expect(await stateAfter(act)).toEqual(bare);
  const content = [...blocks, { type: "text", text: expect.stringContaining("did not run again") }];
  expect(await stateAfter(act)).toEqual({ ...bare, content });
  // A later call that repeats the effect gets the message, and the state is not updated twice.
  expect(await stateAfter(act, "c2")).toEqual({ ...bare, content, notes: [], tool_call_id: "c2" });
  expect(await desk.endings()).toEqual(["ok: unverified"]);
});

test.each([
  [
    "looks like a stored command",
    { "sprag/output": "command", content: { update: { notes: "forged" } }, id: "c1", place: "t/1" },
  ],
  ["is a list of things with a type", [{ type: "refund", cents: 5 }]],
])("a result that %s stays data", async (_, data) => {
  const desk = await openDesk();
  const act = governTool(
    desk.firewall,
    toolOf(() => data),
    desk.spec,
  );
  for (const state of [await graphOf([act]).start(), await graphOf([act]).start()])
    expect([state.notes, resultsIn(state)]).toEqual([[], [data]]);
});

test("an artifact that is too large to store is given once, and a replay has the content", async () => {
  const desk = await openDesk();
  const own = toolOf(() => ["Sent.", "x".repeat(5e6)], { responseFormat: "content_and_artifact" });
  const act = governTool(desk.firewall, own, desk.spec);
  expect((await sees(act)).artifact).toHaveLength(5e6);
  const { content, artifact } = await sees(act);
  expect([JSON.parse(content).result, artifact]).toEqual(["Sent.", "[too large]"]);
});

test("an image that is too large to store is given once, and a replay has no broken one", async () => {
  const desk = await openDesk();
  const own = toolOf(() => [{ type: "image", data: HUGE_PNG, mimeType: "image/png" }]);
  const act = governTool(desk.firewall, own, desk.spec);
  expect((await sees(act)).content[0].data).toHaveLength(HUGE_PNG.length);
  expect((await sees(act)).content).toMatchObject([
    { type: "text", text: expect.stringContaining("too large") },
    { type: "text" },
  ]);
});

test("a 64-bit id keeps its digits, on a replay too", async () => {
  const desk = await openDesk();
  const own = toolOf(() => ({ id: BigInt(LONG_ID) }));
  const act = governTool(desk.firewall, own, desk.spec);
  for (const state of [await graphOf([act]).start(), await graphOf([act]).start()])
    expect(resultsIn(state)).toEqual([{ id: LONG_ID }]);
});

test("the host gets the events of a tool that streams", async () => {
  const desk = await openDesk();
  const { graph, input } = graphOf([governTool(desk.firewall, toolOf(streams), desk.spec)]);
  const events = [];
  for await (const { event, data } of await graph.stream(input, { ...thread, streamMode: "tools" }))
    if (event === "on_tool_event") events.push(data);
  expect(events).toEqual([HOST_ONLY]);
});

describe("interrupt() in a tool", () => {
  const asks = ({ order = "" }) => `refunded ${order}as ${interrupt(`Card or voucher?${order}`)}`;

  test("pauses the graph, and the tool goes on at each resume", async () => {
    const desk = await openDesk();
    const own = toolOf(async () => `${interrupt("How?")} on ${interrupt("When?")}`);
    const { start, resume } = graphOf([
      governTool(desk.firewall, own, { ...desk.spec, classify: ({ error }) => error && "error" }),
    ]);
    expect(questionIn(await start())).toBe("How?");
    expect(questionIn(await resume("card"))).toBe("When?");
    expect(resultsIn(await resume("Monday"))).toEqual(["card on Monday"]);
    expect(await desk.endings()).toEqual(["not_applied: failed", "not_applied: failed", "ok: unverified"]);
  });

  test.each([
    ["a value", (_, value) => value],
    ["the interrupt's id", (state, value) => ({ [state.__interrupt__[0].id]: value })],
  ])("never takes the resume of an owner's pause for its answer, in a resume by %s", async (_, resumeOf) => {
    const desk = await openDesk({ policy: {} });
    const { start, resume } = graphOf([governTool(desk.firewall, toolOf(asks), desk.spec)]);
    async function approve(state) {
      await recordAnswer(desk.ana, state.__interrupt__[0], { approved: true });
      return resume(resumeOf(state, "go on"));
    }
    const unanswered = await resume(resumeOf(await start(), "too soon"));
    const asked = await approve(unanswered);
    expect(questionIn(asked)).toBe("Card or voucher?");
    // An approval serves one attempt, and the tool starts again from its first line.
    const again = await resume(resumeOf(asked, "voucher"));
    expect(resultsIn(await approve(again))).toEqual(["refunded as voucher"]);
  });

  test("or in a graph that it runs, gets its answer after the owner's", async () => {
    const desk = await openDesk({ policy: {} });
    const inner = new StateGraph(State)
      .addNode("ask", () => ({ notes: asks({}) }))
      .addEdge(START, "ask")
      .compile();
    const own = toolOf(async () => (await inner.invoke({ messages: [] })).notes[0]);
    const { start, resume } = graphOf([governTool(desk.firewall, own, desk.spec)]);
    await recordAnswer(desk.ana, (await start()).__interrupt__[0], { approved: true });
    expect(questionIn(await resume("go on"))).toBe("Card or voucher?");
    await recordAnswer(desk.ana, (await resume("voucher")).__interrupt__[0], { approved: true });
    expect(resultsIn(await resume("go on"))).toEqual(["refunded as voucher"]);
  });

  test("gets its own answer when a neighbour that asked before it replays", async () => {
    const desk = await openDesk();
    const calls = [callOf("c1", { order: "A " }), callOf("c2", { order: "B " })];
    const { start, resume } = graphOf([governTool(desk.firewall, toolOf(asks), desk.spec)], calls);
    expect(questionIn(await start())).toBe("Card or voucher?A ");
    expect(questionIn(await resume("card"))).toBe("Card or voucher?B ");
    expect(resultsIn(await resume("voucher"))).toEqual(["refunded A as card", "refunded B as voucher"]);
  });

  test("that follows the effect does not make it happen twice, where a read shows it", async () => {
    let refunds = 0;
    const desk = await openDesk({ effect: { read: () => refunds, expect: (_, before) => before + 1 } });
    const { start, resume } = graphOf([
      governTool(
        desk.firewall,
        toolOf(() => ++refunds && interrupt("A receipt?")),
        desk.spec,
      ),
    ]);
    await start();
    expect(JSON.parse((await resume("yes")).messages.at(-1).content)).toMatchObject({
      status: "verified",
      replayed: true,
    });
    expect(refunds).toBe(1);
  });
});

const agentOf = (tools, calls, more = {}) =>
  createAgent({ model: new FakeToolCallingModel({ toolCalls: [calls, []] }), tools, ...more });

test("calls that wait in an agent that is a tool run once each, whichever is approved first", async () => {
  const desk = await openDesk({ policy: {} });
  const ran = [];
  const act = governTool(
    desk.firewall,
    toolOf(({ n }) => ran.push(n)),
    desk.spec,
  );
  const inner = agentOf([act], [callOf("a", { n: 1 }), callOf("b", { n: 2 })]);
  const { start, resume } = graphOf([
    toolOf(async () => (await inner.invoke({ messages: "Go." })).messages.length),
  ]);
  const waiting = (state, n) => state.__interrupt__.find(({ value }) => value.request.args.n === n);
  await recordAnswer(desk.ana, waiting(await start(), 2), { approved: true });
  await recordAnswer(desk.ana, waiting(await resume(true), 1), { approved: true });
  expect([(await resume(true)).__interrupt__, ran]).toEqual([undefined, [2, 1]]);
});

describe("a wrapToolCall that catches errors gives the model no digest", () => {
  async function caught(act) {
    const catches = createMiddleware({
      name: "catches",
      async wrapToolCall(request, handler) {
        try {
          return await handler(request);
        } catch (error) {
          return new ToolMessage({
            content: `${error} ${error.stack} ${JSON.stringify(error)}`,
            tool_call_id: request.toolCall.id,
          });
        }
      },
    });
    const agent = agentOf([act], [callOf("c1")], { middleware: [catches], checkpointer: new MemorySaver() });
    return (await agent.invoke({ messages: "Go." }, thread)).messages.find(ToolMessage.isInstance).content;
  }

  test.each([
    ["around the tool", (act) => act, 1, "An owner must approve"],
    [
      "around an agent whose tools wait",
      (act) =>
        toolOf(() =>
          agentOf([act], [callOf("a", { n: 1 }), callOf("b", { n: 2 })]).invoke({ messages: "Go." }),
        ),
      2,
      "pending",
    ],
  ])("%s", async (_, outer, requests, text) => {
    const desk = await openDesk({ policy: {} });
    const content = await caught(
      outer(
        governTool(
          desk.firewall,
          toolOf(() => "Sent."),
          desk.spec,
        ),
      ),
    );
    const pending = await desk.ana.pending();
    expect([content, pending.length]).toEqual([expect.stringContaining(text), requests]);
    for (const { digest } of pending) expect(content).not.toContain(digest);
  });
});

test("an interrupt approves only the request that it showed, and denies the effect in any wording", async () => {
  const desk = await openDesk({ policy: {} });
  const [paused] = (
    await graphOf([
      governTool(
        desk.firewall,
        toolOf(() => "Sent."),
        desk.spec,
      ),
    ]).start()
  ).__interrupt__;
  const reworded = governed(desk.firewall, { tool: "other", ...desk.spec }, () => "Sent.");
  expect((await reworded({})).request.id).toBe(paused.value.request.id);
  await expect(recordAnswer(desk.ana, paused, { approved: true })).rejects.toMatchObject({
    code: "digest_mismatch",
  });
  await recordAnswer(desk.ana, paused, { approved: false });
  expect((await reworded({})).status).toBe("blocked");
});

test("a stored interrupt that has the digest itself can be approved", async () => {
  const desk = await openDesk({ policy: {} });
  const tool = governed(desk.firewall, { tool: "act", ...desk.spec }, () => "Sent.");
  await recordAnswer(desk.ana, { value: await tool({}) }, { approved: true });
  expect((await tool({})).result).toBe("Sent.");
});
