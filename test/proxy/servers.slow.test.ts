import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { shell, spragProcess } from "../cli/command.js";
import { connectStdio } from "../mcp/clients.js";
import {
  eventually,
  FILESYSTEM,
  node,
  overStreams,
  ownerAt,
  RECORDER,
  scriptedServer,
  statusOf,
  told,
  toolCall,
  wire,
  workplace,
} from "./harness.js";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const MEMORY = here("../../node_modules/@modelcontextprotocol/server-memory/dist/index.js");

test("two memory servers behind one install share no approval and no replay, and do share a denial", async () => {
  const place = workplace(`
effects: { memory.add: {} }
tools: { create_entities: { effect: memory.add } }
rules: [{ name: notes, effect: memory.add, when: 'params.entities[0].entityType == "note"', action: allow }]`);
  const fileOf = (name) => join(place.folder, `${name}.jsonl`);
  const holds = (name, entity) =>
    existsSync(fileOf(name)) && readFileSync(fileOf(name), "utf8").includes(entity);
  const entry = (name) => ({
    command: process.execPath,
    args: [MEMORY],
    env: { MEMORY_FILE_PATH: fileOf(name) },
  });
  const config = join(place.folder, ".mcp.json");
  writeFileSync(
    config,
    JSON.stringify({ mcpServers: { staging: entry("staging"), production: entry("production") } }),
  );
  const installed = await spragProcess(
    "install",
    "--config",
    config,
    "--policy",
    place.policy,
    "--store",
    place.store,
  );
  expect(installed.code).toBe(0);
  const [staging, production] = await Promise.all(
    Object.values(JSON.parse(readFileSync(config, "utf8")).mcpServers).map(async (server) => {
      const client = await connectStdio(1, { ...server, stderr: "ignore" });
      return (name, entityType = "person") =>
        client.callTool({
          name: "create_entities",
          arguments: { entities: [{ name, entityType, observations: [] }] },
        });
    }),
  );
  const { ana } = await ownerAt(place);
  async function answer(verb, result, more?) {
    const request = (await ana.pending()).find(({ id }) => id === told(result).request_id);
    await ana[verb](request.id, { digest: request.digest, ...more });
    return request;
  }

  expect((await answer("approve", await staging("Ada"))).server).toBe("staging");
  expect(statusOf(await production("Ada"))).toBe("pending");
  expect(statusOf(await staging("Ada"))).toBe("unverified");
  expect([holds("staging", "Ada"), holds("production", "Ada")]).toEqual([true, false]);

  await staging("Agenda", "note");
  expect((await staging("Agenda", "note"))._meta["sprag/outcome"].replayed).toBe(true);
  expect((await answer("approve", await production("Agenda", "note"))).server).toBe("production");
  expect((await production("Agenda", "note"))._meta["sprag/outcome"].replayed).toBe(false);
  expect(holds("production", "Agenda")).toBe(true);

  await answer("deny", await staging("Eve"), { reason: "Leave her out." });
  expect(told(await production("Eve"))).toMatchObject({ blocked_by: "denial" });
  expect(holds("production", "Eve")).toBe(false);
});

test("after a denial of a file, another server's unmapped tool needs an owner to touch it", async () => {
  const place = workplace(`
default: allow
effects: { doc.save: { params: { path: { type: path, base: . }, content: string }, target: params.path } }
tools: { docs/write_file: { effect: doc.save } }
rules: [{ name: saves, effect: doc.save, action: ask }]`);
  const at = (name) => join(place.folder, name);
  const [docs, other] = await Promise.all(
    ["docs", "other"].map(async (server) => {
      const { ask } = wire(await overStreams(place, node(FILESYSTEM, place.folder), { server }));
      return async (path) => (await ask(toolCall(1, "write_file", { path, content: "New." }))).result;
    }),
  );
  writeFileSync(at("plan.txt"), "Old.");
  await docs(at("plan.txt"));
  await (await ownerAt(place)).answer("deny", { reason: "Leave the plan." });

  for (const path of [at("plan.txt"), "plan.txt", "./plan.txt", `${place.folder}/x/../plan.txt`])
    expect([path, statusOf(await other(path))]).toEqual([path, expect.stringMatching(/pending|blocked/)]);
  expect(readFileSync(at("plan.txt"), "utf8")).toBe("Old.");
  expect(statusOf(await other(at("notes.txt")))).toBe("unverified");
});

test("a server with no name is known by its program or host and a keyed hash, and its password is not stored", async () => {
  const places = [workplace("default: ask"), workplace("default: ask")];
  async function nameIn(place, server) {
    const { result } = await wire(await overStreams(place, node(RECORDER, place.log), { server })).ask(
      toolCall(1, "pay"),
    );
    return (await (await ownerAt(place)).ana.pending()).find(({ id }) => id === told(result).request_id)
      .server;
  }
  const line = (database) => ["/usr/bin/pg-mcp", `postgres://app:hunter2@db.test/${database}`];
  const name = await nameIn(places[0], line("staging"));
  expect(name).toMatch(/^pg-mcp#[0-9a-f]{16}$/);
  expect(await nameIn(places[0], line("staging"))).toBe(name);
  expect(await nameIn(places[0], line("production"))).not.toBe(name);
  expect(await nameIn(places[1], line("staging"))).not.toBe(name);
  expect(await nameIn(places[0], { url: new URL("https://app:hunter2@db.test/mcp?key=hunter2") })).toMatch(
    /^db\.test#/,
  );
  for (const file of readdirSync(places[0].folder))
    expect(readFileSync(join(places[0].folder, file)).includes("hunter2"), file).toBe(false);
});

test("the command names a server by its whole command line", async () => {
  const place = workplace("default: ask");
  for (const database of ["staging", "production"]) {
    const call = JSON.stringify(toolCall(1, "pay"));
    const line = `proxy --policy ${place.policy} --store ${place.store} -- ${process.execPath} ${RECORDER} ${place.log} ${database}`;
    await shell(`echo '${call}' | sprag ${line}`);
    const { ana, answer } = await ownerAt(place);
    expect(await ana.pending()).toMatchObject([{ server: expect.stringMatching(/^node#/) }]);
    await answer("approve");
  }
  expect(place.seen()).toEqual([]);
});

test("two accounts at one URL share no approval, with no name given", async () => {
  const place = workplace("default: ask");
  const paid = [];
  const { url } = await scriptedServer((_, { request }) => {
    paid.push(request.headers.authorization);
    return { content: [] };
  });
  const call = JSON.stringify(toolCall(1, "pay"));
  const pay = (token) =>
    shell(
      `echo '${call}' | { export SPRAG_SERVER_TOKEN=${token}; sprag proxy --policy ${place.policy} --store ${place.store} --url ${url}; }`,
    );
  await pay("sk-test");
  await (await ownerAt(place)).answer("approve");
  await pay("sk-live");
  await pay("sk-test");
  expect(paid).toEqual(["Bearer sk-test"]);
});

test("a server that stays down is logged once", async () => {
  let tries = 0;
  const { connect } = await scriptedServer((_, { request, response, events }) => {
    if (request.method === "POST") response.writeHead(202).end();
    else if (tries++ === 0) events().end("retry: 50\n\n");
    else request.socket.destroy();
  });
  const proxy = await overStreams(workplace("default: ask"), connect);
  wire(proxy).send({ method: "notifications/initialized" });
  await eventually(() => expect(tries).toBeGreaterThan(4));
  expect(proxy.logged).toEqual([expect.stringContaining("stream of notices was cut")]);
});

test("a tool that is always denied is not listed, and the log names those with no mapping once", async () => {
  const policy = `
default: allow
pass: ["shop/get_*"]
effects: { order.refund: {} }
tools: { shop/refund: { effect: order.refund } }
rules:
  - { name: never, effect: mcp.wipe, action: deny }
  - { name: sometimes, effect: mcp.ship, when: params.far, action: deny }`;
  const names = ["get_order", "wipe", "refund", "ship"];
  const { connect } = await scriptedServer(() => ({
    tools: names.map((name) => ({ name })),
    nextCursor: "more",
  }));
  async function listed(text, server) {
    const proxy = await overStreams(workplace(text), connect, { server });
    const { ask } = wire(proxy);
    await ask({ id: 1, method: "tools/list" });
    const { tools, nextCursor } = (await ask({ id: 2, method: "tools/list" })).result;
    expect(nextCursor).toBe("more");
    return { ask, logged: proxy.logged, names: tools.map(({ name }) => name) };
  }
  const shop = await listed(policy, "shop");
  expect(shop.names).toEqual(["get_order", "refund", "ship"]);
  expect(shop.logged).toEqual([
    expect.stringMatching(/no mapping.*: ship\.$/),
    expect.stringMatching(/denied.*: wipe\.$/),
  ]);
  expect(statusOf((await shop.ask(toolCall(3, "wipe"))).result)).toBe("blocked");
  expect((await shop.ask(toolCall(4, "get_order"))).result._meta).toBeUndefined();
  expect((await listed(policy, "other")).logged[0]).toContain(": get_order, refund, ship.");
  expect((await listed(`mode: observe${policy}`, "shop")).names).toEqual(names);
});

test("told that it is on Windows, the proxy starts npx through the command interpreter, with its arguments escaped", () => {
  const { folder, log, seen } = workplace("");
  const interpreter = join(folder, "cmd.exe");
  writeFileSync(join(folder, "npx.cmd"), "@echo off\r\n");
  writeFileSync(interpreter, `#!/bin/sh\nprintf '%s\\n' "$@" > ${log}\n`, { mode: 0o755 });
  const script = `
    await import("@sprag/core");
    Object.defineProperty(process, "platform", { value: "win32" });
    Object.assign(process.env, ${JSON.stringify({ PATH: folder, PATHEXT: ".cmd", comspec: interpreter })});
    const { childServer } = await import("./packages/mcp/src/proxy/child.ts");
    childServer("npx", ["server", "a&b"])({ end() {}, lose() {}, log() {} });`;
  execFileSync(process.execPath, ["--import", "tsx", "--input-type=module", "-e", script], {
    cwd: here("../.."),
  });
  expect(seen().slice(-2)).toEqual(["/c", `""${join(folder, "npx.cmd")}" "server" "a&b""`]);
});
