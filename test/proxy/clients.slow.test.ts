import * as modern from "@modelcontextprotocol/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema, ToolListChangedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";
import { expect, onTestFinished, test } from "vitest";
import {
  DESK,
  eventually,
  FILESYSTEM,
  node,
  overHttp,
  overStreams,
  ownerAt,
  sdkServer,
  statusOf,
  told,
  workplace,
} from "./harness.js";
import { desk } from "./servers/desk.mjs";

const POLICY = `
default: allow
pass: [get_order]
effects:
  payment.refund:
    params: { order: string }
    target: '"order/" + params.order'
    read: { tool: get_order, args: { order: params.order }, state: "json(result.content[0].text)" }
    expect: '{"refunded": true}'
tools:
  refund: { effect: payment.refund, notApplied: 'error.contains("closed")' }
  search: { effect: mcp.search, cost: { tokens: "json(result.content[0].text).tokens" } }
rules:
  - { name: big-sums, effect: mcp.sum, when: params.a > 100, action: deny }
  - { name: sure, effect: mcp.confirm, action: ask }
limits: [{ name: tokens, effect: mcp.search, max: 100, amount: 10 }]
breakers: [{ name: flaky, effect: mcp.fail, failures: 3, coolDown: 1h }]
`;

const capabilities = { elicitation: { form: {} } };
const yes = () => ({ action: "accept", content: { yes: true } });

const GENERATIONS = {
  "1.x": async (to, changed) => {
    const client = new Client({ name: "agent", version: "1" }, { capabilities });
    client.setRequestHandler(ElicitRequestSchema, yes);
    client.setNotificationHandler(ToolListChangedNotificationSchema, changed);
    await client.connect(to instanceof URL ? new StreamableHTTPClientTransport(to) : to);
    onTestFinished(() => client.close());
    return {
      client,
      call: (name, args = {}, options?) => client.callTool({ name, arguments: args }, undefined, options),
    };
  },
  "2.x": async (to, changed, mode = { pin: "2026-07-28" }) => {
    const client = new modern.Client(
      { name: "agent", version: "2" },
      { capabilities, versionNegotiation: { mode } },
    );
    client.setRequestHandler("elicitation/create", yes);
    client.setNotificationHandler("notifications/tools/list_changed", changed);
    await client.connect(to instanceof URL ? new modern.StreamableHTTPClientTransport(to) : to);
    onTestFinished(() => client.close());
    if (mode.pin) await client.listen({ toolsListChanged: true });
    return {
      client,
      call: (name, args = {}, options?) => client.callTool({ name, arguments: args }, options),
    };
  },
};

const SIDES = ["stdio", "HTTP"];
const ways = Object.keys(GENERATIONS).flatMap((sdk) =>
  SIDES.flatMap((front) => SIDES.map((back) => [sdk, front, back])),
);

test.each(ways)(
  "the %s client over %s is governed in front of a server over %s",
  async (sdk, front, back) => {
    const place = workplace(POLICY);
    const server =
      back === "HTTP"
        ? await sdkServer(() => desk(place.log), { token: "for-the-server" })
        : { connect: node(DESK, place.log) };
    const to =
      front === "HTTP"
        ? await overHttp(place, server.connect)
        : (await overStreams(place, server.connect)).transport;
    let changes = 0;
    const { client, call } = await GENERATIONS[sdk](to, () => void changes++);
    const { answer, settlements } = await ownerAt(place);
    const count = (name) => place.seen().filter((line) => line === name).length;

    expect((await client.listTools()).tools.map(({ name }) => name)).toContain("sum");
    expect((await client.readResource({ uri: "memo://note" })).contents[0].text).toBe("hi");
    expect((await client.getPrompt({ name: "greet" })).messages[0].content.text).toBe("hello");

    expect(told(await call("sum", { a: 1, b: 2 }))).toBe(3);
    expect(await call("sum", { a: 101, b: 2 })).toHaveProperty("isError", true);
    expect(count("sum")).toBe(1);
    expect(told(await call("route", { region: "São Paulo" }))).toEqual({ region: "São Paulo" });

    expect(statusOf(await call("refund", { order: "A1" }))).toBe("verified");
    expect((await call("refund", { order: "A1" }))._meta["sprag/outcome"].replayed).toBe(true);
    expect(count("refund")).toBe(1);

    // One approval and one attempt serve a call, however often the server asks the user for input.
    expect(told(await call("confirm")).status).toBe("pending");
    await answer("approve");
    expect(told(await call("confirm"))).toEqual({ yes: true, state: "asked" });
    expect(told(await call("confirm")).status).toBe("pending");
    expect(await settlements()).toEqual(["unverified", "unverified", "verified", "unverified"]);

    await call("announce");
    server.notify?.toolsChanged();
    await eventually(() => expect(changes).toBeGreaterThan(0));

    const stop = new AbortController();
    await expect(call("hang", {}, { signal: stop.signal, onprogress: () => stop.abort() })).rejects.toThrow();
    await eventually(async () =>
      expect([count("cancelled"), (await settlements()).at(-1)]).toEqual([1, "unknown"]),
    );
  },
);

async function start() {
  const place = workplace(POLICY);
  const { transport } = await overStreams(place, node(DESK, place.log));
  return { ...place, ...(await GENERATIONS["1.x"](transport, () => {})) };
}

test("six calls to a tool that always fails reach it three times under a breaker of three", async () => {
  const { call, seen } = await start();
  const answers = [];
  for (let calls = 0; calls < 6; calls++) answers.push(told(await call("fail")));
  expect(answers).toMatchObject([
    ...Array(3).fill("out of order"),
    ...Array(3).fill({ blocked_by: "flaky" }),
  ]);
  expect(seen()).toEqual(["fail", "fail", "fail"]);
});

test("a budget takes real cost from a tool's result", async () => {
  const { call } = await start();
  expect((await call("search", { tokens: 95 })).isError).toBeFalsy();
  expect(told(await call("search", { tokens: 1 })).blocked_by).toBe("tokens");
});

test("read-back through another tool outweighs the server's word", async () => {
  const { call, seen } = await start();
  const lost = await call("refund", { order: "lost" });
  expect([lost.isError, told(lost)]).toMatchObject([
    true,
    { status: "mismatch", differences: [{ path: "refunded" }] },
  ]);
  expect(statusOf(await call("refund", { order: "closed" }))).toBe("failed");
  expect(told(await call("refund", { order: "hidden" })).status).toBe("blocked");
  expect(seen().filter((line) => line === "refund")).toHaveLength(2);
});

test("clients with no session get their own replies, although their ids collide", async () => {
  const place = workplace(POLICY);
  const url = await overHttp(place, node(DESK, place.log));
  const clients = await Promise.all([0, 1, 2].map(() => GENERATIONS["2.x"](url, () => {})));
  const sums = await Promise.all(clients.map(({ call }, a) => call("sum", { a, b: 10 })));
  expect(sums.map(told)).toEqual([10, 11, 12]);
});

test("a 2.x client falls back to the handshake for a server of the older generation", async () => {
  const place = workplace("default: allow\npresets: [{ filesystem: { base: . } }]");
  const { call } = await GENERATIONS["2.x"](
    await overHttp(place, node(FILESYSTEM, place.folder)),
    () => {},
    "auto",
  );
  expect(statusOf(await call("write_file", { path: "a", content: "b" }))).toBe("verified");
});
