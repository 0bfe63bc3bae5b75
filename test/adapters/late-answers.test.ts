// What becomes of a call whose answer comes from elsewhere, or later, in each framework's own loop.
import { interrupt } from "@langchain/langgraph";
import { tool } from "ai";
import { owner } from "sprag";
import { governTool } from "sprag/ai";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { open, scratchFolder } from "../support/stores.js";
import { agentOn } from "./agents/ai.js";
import { ai6, ai7 } from "./agents/ai-versions.js";
import { schema, shopIn } from "./agents/desk.js";
import * as langgraph from "./agents/langgraph.js";
import * as openaiAgents from "./agents/openai-agents.js";

const FRAMEWORKS = Object.entries({
  ai: agentOn(ai6),
  "ai-7": agentOn(ai7),
  "openai-agents": openaiAgents,
  langgraph,
});
const large = { id: "call_1", args: { order: "A1", cents: 9000 } };
const statuses = (outcomes) => outcomes.map(({ status }) => status);

/** `more(desk)` overrides parts of the desk, and `spec` is added to the tool's. */
async function openDesk(spec = {}, more = (_desk) => ({})) {
  const shop = shopIn(scratchFolder());
  const firewall = await open(shop.options);
  const ana = owner(firewall, "ana");
  const { spec: moreSpec, ...rest } = more(shop);
  return {
    ...shop,
    ...rest,
    firewall,
    ana,
    spec: { ...shop.spec, ...spec, ...moreSpec },
    paid: () => shop.refunds().map(({ cents }) => cents),
    async answer(how, options = {}) {
      const [{ id, digest }] = await ana.pending();
      return ana[how](id, { digest, ...options });
    },
  };
}

/** A tool whose arguments are not its params. */
const inDollars = ({ spec, execute }) => ({
  schema: z.object({ ref: z.string(), dollars: z.number() }),
  execute: ({ ref, dollars }) => execute({ order: ref, cents: dollars * 100 }),
  spec: { effect: ({ ref, dollars }) => spec.effect({ order: ref, cents: dollars * 100 }) },
});
const argsFor = ({ order, cents }) => ({ ref: order, dollars: cents / 100 });
const credit = (id, args = { ref: "A1", dollars: 90 }) => [[{ id, args }]];

describe.each(FRAMEWORKS)("in the loop of %s", (name, { start, resume, toolsOf }) => {
  /** A worker has tools of its own, which no loop has called. */
  const work = (desk) => desk.firewall.runApproved({ tools: toolsOf(desk) });

  test("a pause names its request", async () => {
    const desk = await openDesk();
    const { paused, requests } = await start(desk, [
      [{ id: "small", args: { order: "B2", cents: 1 } }],
      [large],
    ]);
    const [{ id }] = await desk.ana.pending();
    expect([paused, requests]).toEqual([true, [id]]);
  });

  test('with "return" the chat goes on, and a worker makes the approved call once', async () => {
    const desk = await openDesk({ onPending: "return" });
    const { paused, results, prompt } = await start(desk, [
      [large],
      [{ id: "b", args: { order: "B2", cents: 1 } }],
    ]);
    const [{ id, digest }] = await desk.ana.pending();
    expect([paused, results]).toMatchObject([
      false,
      [{ status: "pending", request_id: id }, { status: "verified" }],
    ]);
    expect([prompt.includes(id), prompt.includes(digest), await work(desk)]).toEqual([true, false, []]);

    await desk.answer("approve");
    expect(await work(desk)).toMatchObject([{ status: "verified", result: { refunded: 9000 } }]);
    expect([await work(desk), desk.paid()]).toEqual([[], [1, 9000]]);
  });

  test("a paused call that a worker has made replays at the resume", async () => {
    const desk = await openDesk();
    await start(desk, [[large]]);
    await desk.answer("approve");
    expect(statuses(await work(desk))).toEqual(["verified"]);
    const { results } = await resume(desk, { approved: true });
    expect(results).toMatchObject([{ status: "verified", replayed: true, result: { refunded: 9000 } }]);
    expect(desk.paid()).toEqual([9000]);
  });

  test.each([
    ["denial", false, 1],
    ["decline", true, 0],
  ])("the reason of a %s at the pause reaches the model", async (_, decline, denials) => {
    const desk = await openDesk();
    await start(desk, [[large]]);
    const { paused, prompt } = await resume(desk, {
      owner: desk.ana,
      approved: false,
      reason: "Wrong order",
      decline,
    });
    expect([paused, prompt]).toEqual([false, expect.stringContaining("Wrong order")]);
    expect([await desk.ana.pending(), (await desk.ana.denials()).length, desk.paid()]).toEqual([
      [],
      denials,
      [],
    ]);
  });

  describe.each(["deny", "decline"])("after %s elsewhere", (how) => {
    test.each([true, false])(
      "the reason reaches the model, at a resume with approved: %s",
      async (approved) => {
        const desk = await openDesk();
        await start(desk, [[large]]);
        await desk.answer(how, { reason: "Wrong order" });
        // The other frameworks never call the tool after a rejection, so the host must pass that on.
        const passesOn = !approved && name !== "langgraph";
        const { paused, prompt } = await resume(desk, { approved, owner: passesOn ? desk.ana : undefined });
        expect([paused, prompt, desk.paid()]).toEqual([false, expect.stringContaining("Wrong order"), []]);
      },
    );

    test('with "return", the reason reaches the model at its next call', async () => {
      const desk = await openDesk({ onPending: "return" });
      await start(desk, [[large]]);
      await desk.answer(how, { reason: "Wrong order" });
      const { prompt } = await start({ ...desk, folder: scratchFolder() }, [[{ ...large, id: "call_2" }]]);
      expect([prompt, desk.paid()]).toEqual([expect.stringContaining("Wrong order"), []]);
    });
  });

  test("an amendment tells the model what to call with, and that call runs once", async () => {
    const desk = await openDesk({ argsFor }, inDollars);
    await start(desk, credit("call_1"));
    await desk.answer("amend", { params: { cents: 6000 }, reason: "Only the lamp." });
    const [told] = (await resume(desk, { approved: true })).results;
    expect(told).toMatchObject({ next: "call_with", message: expect.stringContaining("Only the lamp.") });
    expect(told.suggested).toEqual({ ref: "A1", dollars: 60 });
    const again = await start({ ...desk, folder: scratchFolder() }, credit("call_2", told.suggested));
    expect([again.paused, statuses(again.results), await work(desk), desk.paid()]).toEqual([
      false,
      ["verified"],
      [],
      [6000],
    ]);
  });

  test.each([
    ["with argsFor", { argsFor }, "verified", [6000]],
    ["only with argsFor", {}, "blocked", []],
  ])("a worker makes an amended call %s", async (_, spec, status, paid) => {
    const desk = await openDesk({ onPending: "return", ...spec }, inDollars);
    await start(desk, credit("call_1"));
    await desk.answer("amend", { params: { cents: 6000 } });
    expect([statuses(await work(desk)), desk.paid()]).toEqual([[status], paid]);
  });

  test("a worker's tool is given what the schema made, which is not transformed twice", async () => {
    const given = [];
    const desk = await openDesk({ onPending: "return" }, ({ spec, execute }) => ({
      schema: schema.extend({
        cents: z.number().overwrite((dollars) => dollars * 100),
        // OpenAI Agents refuses a schema that has `transform`.
        on: z.string()[name === "openai-agents" ? "overwrite" : "transform"]((day) => new Date(day)),
      }),
      execute: (args) => given.push(args) && execute(args),
      spec: { effect: ({ order, cents }) => spec.effect({ order, cents }) },
    }));
    await start(desk, credit("call_1", { order: "A1", cents: 90, on: "2027-01-04" }));
    await desk.answer("approve");
    expect(statuses(await work(desk))).toEqual(["verified"]);
    expect(given).toEqual([{ order: "A1", cents: 9000, on: new Date("2027-01-04") }]);
  });

  test("frameworkContext gives a worker's tool its context", async () => {
    const given = [];
    const frameworkContext = ({ mission }) => ({ context: { chat: mission } });
    const desk = await openDesk({ onPending: "return", frameworkContext }, ({ execute }) => ({
      execute: (args, { context }) => given.push(context) && execute(args),
    }));
    await start(desk, [[large]]);
    await desk.answer("approve");
    expect([statuses(await work(desk)), given]).toEqual([["verified"], [{ chat: "ticket-7" }]]);
  });

  test("another value of onPending is refused", async () => {
    const desk = await openDesk({ onPending: "wait" });
    expect(() => toolsOf(desk)).toThrow('"pause" or "return"');
  });
});

describe.each(FRAMEWORKS.slice(0, 3))("a rejected pause in %s", (_, { start, resume, toolsOf }) => {
  test("tells the model of a call that a worker had made by then", async () => {
    const desk = await openDesk();
    await start(desk, [[large]]);
    await desk.answer("approve");
    await desk.firewall.runApproved({ tools: toolsOf(desk) });
    const { prompt } = await resume(desk, { owner: desk.ana, approved: false, reason: "No." });
    expect(prompt).toContain("after the call had been made");
  });

  test("tells the model of an amendment", async () => {
    const desk = await openDesk();
    await start(desk, [[large]]);
    await desk.answer("amend", { params: { cents: 6000 } });
    const { prompt } = await resume(desk, { owner: desk.ana, approved: false });
    expect(prompt).toMatch(/call_with.*suggested.*6000/);
  });
});

/** A desk with one approved call that nobody has made. */
async function approvedIn({ start }, more?) {
  const desk = await openDesk({ onPending: "return" }, more);
  await start(desk, [[large]]);
  await desk.answer("approve");
  return desk;
}

test("a worker does not guess between two AI SDK tools that have no name and one effect", async () => {
  const desk = await approvedIn(agentOn(ai6));
  const tools = [1, 2].map(() =>
    governTool(desk.firewall, tool({ inputSchema: schema, execute: desk.execute }), desk.spec),
  );
  await expect(desk.firewall.runApproved({ tools })).rejects.toThrow("Give each its own `tool`");
  expect(desk.paid()).toEqual([]);
});

test("a worker does not make a call whose schema gives an instance that it cannot make again", async () => {
  class Order {
    constructor(readonly id) {}
    toJSON() {
      return { id: this.id };
    }
  }
  const ai = agentOn(ai6);
  const desk = await approvedIn(ai, ({ spec }) => ({
    schema: schema.extend({ order: z.string().transform((id) => new Order(id)) }),
    spec: { effect: ({ order, cents }) => spec.effect({ order: order.id, cents }) },
  }));
  const outcomes = await desk.firewall.runApproved({ tools: ai.toolsOf(desk) });
  expect([outcomes, desk.paid()]).toMatchObject([[{ status: "blocked", reasons: [{ field: "args" }] }], []]);
});

test("an input guardrail of OpenAI Agents stops a worker's call", async () => {
  const desk = await approvedIn(openaiAgents);
  const run = async () => ({ behavior: { type: "rejectContent", message: "The account is frozen." } });
  const tools = openaiAgents.toolsOf({
    ...desk,
    toolOptions: { inputGuardrails: [{ name: "frozen", run }] },
  });
  expect([await desk.firewall.runApproved({ tools }), desk.paid()]).toMatchObject([
    [{ status: "blocked", reasons: [{ message: expect.stringContaining("frozen") }] }],
    [],
  ]);
});

test("a LangChain tool that interrupts in a worker has failed", async () => {
  const desk = await approvedIn(langgraph, ({ execute }) => ({
    execute: (args) => interrupt("Sure?") && execute(args),
  }));
  const outcomes = await desk.firewall.runApproved({ tools: langgraph.toolsOf(desk) });
  expect([outcomes, desk.paid()]).toMatchObject([
    [{ status: "failed", error: expect.stringContaining("needs its graph") }],
    [],
  ]);
});
