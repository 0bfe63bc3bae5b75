import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { InMemoryTaskStore as LegacyStore } from "@modelcontextprotocol/sdk/experimental/tasks/index.js";
import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import { McpServer as LegacyServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { McpServer } from "@modelcontextprotocol/server";
import { InMemoryTaskStore, TasksExtension } from "@modelcontextprotocol/server/ext/tasks";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import {
  envelope,
  eventually,
  overStreams,
  ownerAt,
  scriptedServer,
  sdkServer,
  statusOf,
  told,
  toolCall,
  wire,
  workplace,
} from "./harness.js";

const POLICY = `
default: allow
effects:
  site.deploy:
    params: { site: string }
    target: params.site
    read: { tool: live, args: { site: params.site }, state: "json(result.content[0].text)" }
    expect: '{"live": true}'
tools: { deploy: { effect: site.deploy } }
rules: [{ name: prod, effect: site.deploy, when: 'params.site == "prod"', action: ask }]
`;
const text = (value) => ({ content: [{ type: "text", text: JSON.stringify(value) }] });
const SITE = { site: z.string() };

/** The official 1.x client and server, with a tool that requires a task. */
async function legacy() {
  const [store, live, started] = [new LegacyStore(), new Set(), []];
  onTestFinished(() => store.cleanup());
  const capabilities = { tasks: { list: {}, cancel: {}, requests: { tools: { call: {} } } } };
  const server = new LegacyServer({ name: "sites", version: "1" }, { capabilities, taskStore: store });
  server.registerTool("live", { inputSchema: SITE }, ({ site }) => text({ live: live.has(site) }));
  server.experimental.tasks.registerToolTask(
    "deploy",
    { inputSchema: SITE, execution: { taskSupport: "required" } },
    {
      async createTask(_, { taskStore }) {
        const task = await taskStore.createTask({ pollInterval: 20 });
        started.push(task.taskId);
        return { task };
      },
    },
  );
  const [near, far] = InMemoryTransport.createLinkedPair();
  await server.connect(far);
  const connect = ({ receive, end }) => {
    near.onmessage = (message) => receive({ message, text: JSON.stringify(message) });
    return {
      send: (packet) => near.send(JSON.parse(packet.text)),
      close: () => end({ text: "Closed.", code: 0 }),
    };
  };
  const place = workplace(POLICY);
  const client = new Client({ name: "agent", version: "1" });
  await client.connect((await overStreams(place, connect)).transport);
  await client.listTools();
  const { tasks } = client.experimental;
  async function deploy(site) {
    for await (const { result, error } of tasks.callToolStream({ name: "deploy", arguments: { site } }))
      if (result || error) return result ?? error;
  }
  async function finish(count, site) {
    await eventually(() => expect(started).toHaveLength(count));
    live.add(site);
    await store.storeTaskResult(started.at(-1), "completed", text("deployed"));
  }
  return { tasks, deploy, finish, started, ...(await ownerAt(place)) };
}

test("a tool that requires a task runs, and is read back once the task has ended", async () => {
  const { deploy, finish, started, settlements } = await legacy();
  const deploying = deploy("docs");
  await eventually(() => expect(started).toHaveLength(1));
  expect(await settlements()).toEqual([]);
  await finish(1, "docs");
  const result = await deploying;
  expect([statusOf(result), told(result)]).toEqual(["verified", "deployed"]);
  expect(result._meta["io.modelcontextprotocol/related-task"]).toEqual({ taskId: started[0] });

  const lying = deploy("blog");
  await finish(2, "another site");
  expect(told(await lying).status).toBe("mismatch");
});

test("a client that asked for a task gets a wait or a replay as one", async () => {
  const { tasks, deploy, finish, started, answer } = await legacy();
  expect([told(await deploy("prod")).status, started]).toEqual(["pending", []]);
  const [own] = (await tasks.listTasks()).tasks;
  expect(own.status).toBe("completed");
  await expect(tasks.cancelTask(own.taskId)).rejects.toThrow("has completed");

  await answer("approve");
  const [result] = await Promise.all([deploy("prod"), finish(1, "prod")]);
  expect(statusOf(result)).toBe("verified");
  expect([(await deploy("prod"))._meta["sprag/outcome"].replayed, started.length]).toEqual([true, 1]);
});

/** The official 2.x server, which begins a task by itself. */
async function modern() {
  const [store, live] = [new InMemoryTaskStore(), new Set()];
  onTestFinished(() => store.close());
  const { connect } = await sdkServer(() => {
    const tasks = new TasksExtension(store, { defaultPollIntervalMs: 20 });
    const server = new McpServer({ name: "sites", version: "2" }, { extensions: [tasks] });
    server.registerTool("live", { inputSchema: z.object(SITE) }, ({ site }) =>
      text({ live: live.has(site) }),
    );
    for (const name of ["deploy", "unmapped"])
      server.registerTool(name, { inputSchema: z.object(SITE) }, (_, context) => tasks.create(context));
    return server;
  });
  const place = workplace(POLICY);
  const proxy = await overStreams(place, connect);
  const { ask } = wire(proxy);
  const _meta = envelope({ extensions: { "io.modelcontextprotocol/tasks": {} } });
  const request = async (method, params) =>
    (await ask({ id: crypto.randomUUID(), method, params: { ...params, _meta } })).result;
  const call = async (name) => (await request("tools/call", { name, arguments: { site: "docs" } })).taskId;
  return { proxy, store, live, request, call, ...(await ownerAt(place)) };
}

test("an attempt lasts until its task ends, although the client never asks", async () => {
  const { store, live, request, call, settlements } = await modern();
  const taskId = await call("deploy");
  expect([(await request("tasks/get", { taskId })).status, await settlements()]).toEqual(["working", []]);
  live.add("docs");
  await store.handle(taskId).complete(text("deployed"));
  await eventually(async () => expect(await settlements()).toEqual(["verified"]));
  const { status, result } = await request("tasks/get", { taskId });
  expect([status, statusOf(result), told(result)]).toEqual(["completed", "verified", "deployed"]);
});

test("a client never sees a task's success that the read-back contradicts", async () => {
  const { store, request, call } = await modern();
  const taskId = await call("deploy");
  await store.handle(taskId).complete(text("deployed"));
  const { result } = await request("tasks/get", { taskId });
  expect([result.isError, told(result).status]).toEqual([true, "mismatch"]);
});

test.each([
  [
    "an error result",
    "unverified",
    ({ store }, id) => store.handle(id).complete({ ...text("No."), isError: true }),
    { result: { isError: true } },
  ],
  [
    "an error",
    "unverified",
    ({ store }, id) => store.handle(id).fail({ code: -32601, message: "No." }),
    { status: "failed", error: { message: "No." } },
  ],
  [
    "a cancellation",
    "unknown",
    ({ request }, taskId) => request("tasks/cancel", { taskId }),
    { status: "cancelled" },
  ],
  ["being forgotten", "unknown", ({ store }) => store.close()],
  ["the client's leaving", "unknown", ({ proxy }) => proxy.input.end()],
])("a task that ends in %s is %s", async (_, status, end, seen?) => {
  const world = await modern();
  const taskId = await world.call("unmapped");
  await end(world, taskId);
  await eventually(async () => expect(await world.settlements()).toEqual([status]));
  if (seen) expect(await world.request("tasks/get", { taskId })).toMatchObject(seen);
});

test("a poll that is refused says nothing of the task, and a notice of its end has the governed result", async () => {
  const task = { taskId: "t", status: "working", pollIntervalMs: 1 };
  const ended = { ...task, status: "completed", result: text("done") };
  let polls = 0;
  const { connect } = await scriptedServer(({ method }, { response, events }) => {
    if (method === "tools/call") return { ...task, resultType: "task" };
    if (method === "tasks/get") return ++polls < 3 ? response.writeHead(429).end() : ended;
    return events().write(
      `data: ${JSON.stringify({ jsonrpc: "2.0", method: "notifications/tasks", params: ended })}\n\n`,
    );
  });
  const { ask } = wire(await overStreams(workplace(POLICY), connect));
  await ask(toolCall(1, "unmapped", {}, { _meta: envelope() }));
  const { params } = await ask({ id: 2, method: "subscriptions/listen", params: { _meta: envelope() } });
  expect([statusOf(params.result), told(params.result), polls]).toEqual(["unverified", "done", 3]);
});
