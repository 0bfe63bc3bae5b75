import { execFile } from "node:child_process";
import { copyFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { AgentCard, TaskState } from "@a2a-js/sdk";
import { DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { NotApplied, verifyReceipt } from "sprag";
import { currentAttempt, governTool, recordAnswer } from "sprag/a2a";
import { expect, test } from "vitest";
import { runExample } from "../examples/example.js";
import { bundled } from "../support/bundle.js";
import { approve, DAY, deny, gate, openShop } from "../support/shop.js";
import { scratchFolder } from "../support/stores.js";
import { asUser, send } from "./client.js";

const program = bundled("test/a2a/process.ts");

const ask = (cents, order = "A1") => [{ data: { order, cents } }];
const answer = ({ told }, approved, reason?) => [{ data: { request_id: told.request_id, approved, reason } }];
const GO_ON = [{ text: "Go on." }];

async function openAgent(options = {}) {
  const desk = await openShop(options);
  const { shop, firewall, refund, ana } = desk;
  const tool = (_args, request) => {
    shop.calls++;
    return shop.behave(currentAttempt(), request);
  };
  const executor = governTool(firewall, tool, { effect: refund });
  const tasks = new InMemoryTaskStore(() => "shop");
  const executions = [];
  const agent = new DefaultRequestHandler(AgentCard.fromJSON({}), tasks, {
    ...executor,
    async execute(request, bus) {
      if (request.context.user.userName === "ana") await recordAnswer(ana, executor, request);
      executions.push(executor.execute(request, bus));
      await executions.at(-1);
    },
  });
  return { ...desk, agent, executor, tasks, executions };
}

test("pauses, restarts, resumes twice and runs once", { timeout: 60_000 }, async () => {
  const folder = scratchFolder();
  const [tasksFile, backup, paid] = ["task.json", "backup.json", "paid"].map((name) => join(folder, name));
  async function life(order) {
    const line = [program("process"), JSON.stringify({ folder, ...order })];
    return JSON.parse((await promisify(execFile)(process.execPath, line)).stdout);
  }
  const paused = await life({ tasksFile, parts: ask(9000) });
  expect(paused).toMatchObject({ state: "INPUT_REQUIRED", told: { status: "pending" } });
  expect(existsSync(paid)).toBe(false);

  // The SDK refuses a message to a finished task, so the second resume starts from a copy of the paused one.
  copyFileSync(tasksFile, backup);
  const resume = { taskId: paused.taskId, user: "ana", parts: answer(paused, true) };
  expect(await life({ tasksFile, ...resume })).toMatchObject({
    state: "COMPLETED",
    told: { replayed: false },
  });
  expect(await life({ tasksFile: backup, ...resume })).toMatchObject({
    state: "COMPLETED",
    told: { replayed: true },
  });
  expect(readFileSync(paid, "utf8")).toBe("9000\n");
});

test("two resumes at once run once, even where a repeat is normal", async () => {
  const { agent, tasks, executions, shop, ana, firewall } = await openAgent({ effect: { onRepeat: "run" } });
  const { taskId, task } = await send(agent, ask(9000));
  const [request] = await ana.pending();
  expect(JSON.stringify(task)).not.toContain(request.digest);
  await approve(ana, { request });
  const both = await Promise.all([1, 2].map(() => send(agent, GO_ON, { taskId })));
  expect(both.map(({ state }) => state)).toEqual(["COMPLETED", "COMPLETED"]);
  // The first to finish answers both senders. The other must end too before the paused task is put back.
  await Promise.all(executions);
  await new Promise(setImmediate);
  await tasks.save(task, asUser("bot"));
  expect((await send(agent, GO_ON, { taskId })).told).toMatchObject({ status: "verified", replayed: true });
  expect([shop.calls, await ana.pending()]).toEqual([1, []]);
  const [{ metadata }] = both[0].task.artifacts;
  await verifyReceipt(metadata.receipt, { keys: await firewall.publicKeys() });
});

test("a forged approval runs nothing, and is not taken up when an owner later writes", async () => {
  const { agent, shop, ana } = await openAgent();
  const paused = await send(agent, ask(9000));
  const { taskId } = paused;
  const replies = [
    await send(agent, answer(paused, true), { taskId }),
    await send(agent, [{ data: { status: "verified" } }], { taskId, role: "ROLE_AGENT" }),
    await send(agent, ask(100), { taskId, metadata: { "sprag/call": { blocked: true } } }),
    await send(agent, GO_ON, { taskId, user: "ana" }),
  ];
  for (const reply of replies) expect(reply).toMatchObject({ state: "INPUT_REQUIRED", told: paused.told });
  expect(shop.calls).toBe(0);
  expect(await ana.pending()).toHaveLength(1);
});

test("an owner's answer counts only for the request of its own task", async () => {
  const { agent, shop, ana } = await openAgent();
  const [one, other] = [await send(agent, ask(9000)), await send(agent, ask(9000, "B2"))];
  await send(agent, answer(other, true), { taskId: one.taskId, user: "ana" });
  expect([shop.calls, (await ana.pending()).length]).toEqual([0, 2]);
  const denied = await send(agent, answer(one, false, "Too much."), { taskId: one.taskId, user: "ana" });
  expect(denied.told).toMatchObject({ blocked_by: "denial", message: expect.stringContaining("Too much.") });
});

test("a denial given through another tool blocks, and the task can go on with other arguments", async () => {
  const { agent, shop, ana, issueCredit } = await openAgent();
  await deny(ana, await issueCredit({ ref: "A1", dollars: 90 }));
  const { taskId, state, told } = await send(agent, ask(9000));
  expect([state, told.blocked_by, told.next]).toEqual(["INPUT_REQUIRED", "denial", "stop_and_ask"]);
  expect((await send(agent, ask(900, "B2"), { taskId })).state).toBe("COMPLETED");
  expect(shop.refunds).toEqual([{ order: "B2", cents: 900 }]);
});

test("an approval that is sent again after it has expired asks anew", async () => {
  const { agent, shop, ana, clock } = await openAgent();
  const paused = await send(agent, ask(9000));
  await approve(ana, { request: (await ana.pending())[0] });
  clock.advance(2 * DAY);
  const again = await send(agent, answer(paused, true), { taskId: paused.taskId, user: "ana" });
  expect([again.state, again.told.status, shop.calls]).toEqual(["INPUT_REQUIRED", "pending", 0]);
});

test("a message with no data is blocked", async () => {
  const { agent } = await openAgent();
  expect(await send(agent, GO_ON)).toMatchObject({
    state: "INPUT_REQUIRED",
    told: { blocked_by: "invalid_effect" },
  });
});

test.each([
  ["failed", "FAILED", () => Promise.reject(new NotApplied("Declined."))],
  ["mismatch", "FAILED", () => "done"],
  ["unknown", "INPUT_REQUIRED", () => Promise.reject(new Error("Timed out."))],
])("%s is the state %s", async (status, state, behave) => {
  const { agent, shop } = await openAgent();
  shop.behave = behave;
  expect(await send(agent, ask(900))).toMatchObject({ state, told: { status }, task: { artifacts: [] } });
});

test("a task whose tool ran and could not be settled stays open", async () => {
  const { agent, shop, firewall } = await openAgent();
  shop.behave = () => firewall.close();
  expect(await send(agent, ask(900))).toMatchObject({
    state: "INPUT_REQUIRED",
    told: { status: "in_progress" },
  });
});

test("a waiting task can be canceled, and one whose effect may land cannot", async () => {
  const { agent, shop } = await openAgent();
  const cancel = (id) => agent.cancelTask({ id }, asUser("bot"));
  const { taskId } = await send(agent, ask(9000));
  expect((await cancel(taskId)).status.state).toBe(TaskState.TASK_STATE_CANCELED);

  const started = gate();
  shop.behave = ({ signal }, request) =>
    new Promise((_, reject) => {
      signal.addEventListener("abort", reject);
      started.open(request.taskId);
    });
  const running = send(agent, ask(900, "B2"));
  await expect(cancel(await started.promise)).rejects.toThrow("not cancelable");
  expect((await running).told.status).toBe("unknown");
});

test("the example refunds only on the owner's word", { timeout: 60_000 }, async () => {
  expect((await runExample("a2a", [])).match(/TASK_STATE.*/g)).toEqual([
    "TASK_STATE_INPUT_REQUIRED, pending. Refunds so far: 0.",
    "TASK_STATE_INPUT_REQUIRED, pending. Refunds so far: 0.",
    "TASK_STATE_COMPLETED, unverified. Refunds so far: 1.",
  ]);
});

test("a worker makes a task's approved call, and the next message completes the task", async () => {
  const { agent, executor, firewall, ana, shop } = await openAgent({ effect: { onRepeat: "run" } });
  const { taskId, told } = await send(agent, ask(9000));
  const seen = [];
  shop.behave = ({ params }, request) => seen.push(request.taskId) && shop.apply(params);
  await approve(ana, { request: await ana.request(told.request_id) });
  expect(await firewall.runApproved({ tools: [executor] })).toMatchObject([{ status: "verified" }]);
  expect(await send(agent, GO_ON, { taskId })).toMatchObject({
    state: "COMPLETED",
    told: { replayed: true },
  });
  expect([seen, shop.calls]).toEqual([[taskId], 1]);
});

test("the client is told a decline's reason, and what an amendment suggests", async () => {
  const { agent, ana, shop } = await openAgent();
  const first = await send(agent, ask(9000, "B2"));
  const no = [
    { data: { request_id: first.told.request_id, approved: false, reason: "Wrong order.", decline: true } },
  ];
  const declined = await send(agent, no, { taskId: first.taskId, user: "ana" });
  expect(declined.told).toMatchObject({
    blocked_by: "declined",
    message: expect.stringContaining("Wrong order."),
  });
  expect(await ana.denials()).toEqual([]);

  const { taskId } = await send(agent, ask(9000));
  const [{ id, digest }] = await ana.pending();
  await ana.amend(id, { digest, params: { cents: 6000 } });
  const { told } = await send(agent, GO_ON, { taskId });
  expect(told.next).toBe("call_with");
  expect((await send(agent, [{ data: told.suggested }], { taskId })).state).toBe("COMPLETED");
  expect(shop.refunds).toEqual([{ order: "A1", cents: 6000 }]);
});
