import { AgentCard, Part, Task } from "@a2a-js/sdk";
import { DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { governTool } from "sprag/a2a";
import { expect, test } from "vitest";
import {
  declined,
  expectNoSuccess,
  HUGE_PNG,
  LONG_ID,
  openDesk,
  PNG,
  refuses,
  timesOut,
} from "../adapters/ordinary.js";
import { send } from "./client.js";

async function openAgent(tool) {
  const desk = await openDesk();
  const executor = governTool(desk.firewall, tool, desk.spec);
  const agent = new DefaultRequestHandler(AgentCard.fromJSON({}), new InMemoryTaskStore(), executor);
  return { ...desk, call: (data = {}) => send(agent, [{ data }]) };
}

const task = (state) => () =>
  Task.fromJSON({ id: "t", contextId: "c", status: { state: `TASK_STATE_${state}` } });

test.each([
  ["a refusal", refuses, "not_applied: failed", "FAILED"],
  ["a result with isError", () => declined, "ended: unverified", "FAILED"],
  ...["FAILED", "REJECTED", "CANCELED"].map((state) => [
    `another agent's ${state} task`,
    task(state),
    "ended: unverified",
    "FAILED",
  ]),
  ...["SUBMITTED", "WORKING", "INPUT_REQUIRED", "AUTH_REQUIRED"].map((state) => [
    `another agent's ${state} task`,
    task(state),
    "error: unknown",
    "INPUT_REQUIRED",
  ]),
  ["a throw", timesOut, "error: unknown", "INPUT_REQUIRED"],
])("%s completes no task, also when the call is made again", async (_, tool, ending, state) => {
  const { call, endings } = await openAgent(tool);
  const first = await call();
  expect(await endings()).toEqual([ending]);
  for (const reply of [first, await call()]) {
    expect(reply.state).toBe(state);
    expectNoSuccess(reply.task);
  }
});

test.each([
  ["data", () => ({ id: 7 })],
  ["another agent's completed task", task("COMPLETED")],
  ["a change to its own input", ({ list }) => list.sort()],
  ["the request's context", (_, request) => request.context.user.userName],
])("of a tool with %s, the client gets what the function itself returns", async (_, tool) => {
  const { state, told } = await (await openAgent(tool)).call({ list: [2, 1] });
  const bare = tool({ list: [2, 1] }, { context: { user: { userName: "bot" } } });
  expect([state, told.result]).toEqual(["COMPLETED", JSON.parse(JSON.stringify(bare))]);
});

test("a tool's parts reach the artifact as parts, on a replay too", async () => {
  const parts = [{ text: "Paid." }, { raw: PNG, mediaType: "image/png" }];
  const { call } = await openAgent(() => parts.map((part) => Part.fromJSON(part)));
  for (const replayed of [false, true]) {
    const [told, ...own] = (await call()).task.artifacts[0].parts.map((part) => Part.toJSON(part));
    expect([told.data.replayed, told.data.result, own]).toEqual([replayed, undefined, parts]);
  }
});

test("a file that is too large to store is given once, and a replay has no broken one", async () => {
  const { call } = await openAgent(() => [Part.fromJSON({ raw: HUGE_PNG })]);
  const kindsIn = ({ task }) => task.artifacts[0].parts.map(({ content }) => content.$case);
  expect([kindsIn(await call()), kindsIn(await call())]).toEqual([
    ["data", "raw"],
    ["data", "text"],
  ]);
});

test("a 64-bit id keeps its digits, on a replay too", async () => {
  const { call } = await openAgent(() => ({ id: BigInt(LONG_ID) }));
  for (const { told } of [await call(), await call()]) expect(told.result).toEqual({ id: LONG_ID });
});

test("what a tool yields is reported while the task is working", async () => {
  const { call } = await openAgent(async function* () {
    yield "packing";
    return "Sent.";
  });
  const { task, told } = await call();
  expect([task.history[1].parts[0].content.value, told.result]).toEqual(["packing", "Sent."]);
});
