import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { describe, expect, onTestFinished, test } from "vitest";
import {
  envelope,
  node,
  overHttp,
  overStreams,
  ownerAt,
  RECORDER,
  sdkServer,
  statusOf,
  told,
  toolCall,
  wire,
  workplace,
} from "./harness.js";
import { desk } from "./servers/desk.mjs";

const POLICY = `
rules:
  - { name: huge, effect: mcp.sum, when: params.a > 1000, action: deny }
  - { name: large, effect: mcp.sum, when: params.a > 100, action: ask, quorum: 2 }
`;
const HOST = { ask: "host", server: "desk" };

describe.each([
  ["2025-11-25", "stdio"],
  ["2025-11-25", "HTTP"],
  ["2026-07-28", "stdio"],
  ["2026-07-28", "HTTP"],
])("a client of %s over %s", (revision, front) => {
  async function start(capabilities = { elicitation: {} }, options = HOST) {
    const place = workplace(POLICY);
    const { connect } = await sdkServer(() => desk(place.log));
    const versionNegotiation = revision === "2026-07-28" ? { mode: { pin: revision } } : undefined;
    const client = new Client({ name: "agent", version: "1" }, { capabilities, versionNegotiation });
    const user = { says: "accept", asked: [] };
    if (capabilities.elicitation)
      client.setRequestHandler("elicitation/create", ({ params }) => {
        user.asked.push(params.message);
        return { action: user.says, content: params.message === "Sure?" ? { yes: true } : undefined };
      });
    await client.connect(
      front === "HTTP"
        ? new StreamableHTTPClientTransport(await overHttp(place, connect, {}, options))
        : (await overStreams(place, connect, options)).transport,
    );
    onTestFinished(() => client.close());
    const call = (name, args = {}) => client.callTool({ name, arguments: args });
    return { ...place, ...(await ownerAt(place)), user, call };
  }

  test("is asked in place, and the tool runs only on a yes, which is no owner's approval", async () => {
    const { call, user, seen, ana, firewall } = await start();
    for (user.says of ["decline", "cancel"])
      expect(told(await call("sum", { a: 1, b: 2 }))).toMatchObject({
        status: "failed",
        error: expect.stringContaining("said no"),
      });
    expect(seen()).toEqual([]);
    user.says = "accept";
    expect(told(await call("sum", { a: 1, b: 2 }))).toBe(3);
    expect(user.asked).toEqual(Array(3).fill(expect.stringMatching(/"sum" on "desk".*"a": 1,\s+"b": 2/s)));
    // The server's own question follows the proxy's, in the same attempt.
    expect(told(await call("confirm"))).toMatchObject({ yes: true });

    const authorities = [];
    for await (const event of firewall.history())
      if (event.type === "claimed") authorities.push(event.authority.kind);
    expect([authorities, await ana.pending()]).toEqual([Array(4).fill("host"), []]);
  });

  test("is not asked about a block, a quorum, or a call that is too long to show", async () => {
    const { call, user, seen } = await start();
    expect(statusOf(await call("sum", { a: 1001, b: 0 }))).toBe("blocked");
    expect(statusOf(await call("sum", { a: 101, b: 0 }))).toBe("pending");
    expect(statusOf(await call("route", { region: "x".repeat(20_000) }))).toBe("pending");
    expect([user.asked, seen()]).toEqual([[], []]);
  });

  test("is not asked unless it shows forms and --ask host is given", async () => {
    for (const setup of [[{}], [{ elicitation: { url: {} } }], [undefined, {}]]) {
      const { call, user } = await start(...setup);
      expect([statusOf(await call("sum", { a: 1, b: 2 })), user.asked]).toEqual(["pending", []]);
    }
  });
});

async function raw() {
  const place = workplace(POLICY);
  return {
    ...place,
    ...(await ownerAt(place)),
    ...wire(await overStreams(place, node(RECORDER, place.log), HOST)),
  };
}

test("a prompt that gets no answer leaves the call to an owner, whose approval needs no prompt", async () => {
  const { ask, seen, answer, settlements } = await raw();
  const pay = (id) => ask(toolCall(id, "pay", { to: "ana\u202e" }, { _meta: envelope({ elicitation: {} }) }));
  const [question] = Object.values((await pay(1)).result.inputRequests);
  expect(question.params.message).toContain('"ana\\u202e"');
  expect([statusOf((await pay(2)).result), seen()]).toEqual(["pending", []]);
  await answer("approve");
  expect(statusOf((await pay(3)).result)).toBe("unverified");
  expect(await settlements()).toEqual(["failed", "unverified"]);
});

test("a yes counts only for the question that was put", async () => {
  const { ask, seen } = await raw();
  const _meta = envelope({ elicitation: {} });
  const inputResponses = { sprag_confirm: { action: "accept" } };
  const { requestState } = (await ask(toolCall(1, "pay", { to: "ana" }, { _meta, inputResponses }))).result;
  expect(
    (await ask(toolCall(2, "pay", { to: "bob" }, { _meta, inputResponses, requestState }))).error.code,
  ).toBe(-32602);
  expect(statusOf((await ask(toolCall(3, "pay", { to: "ana" }, { _meta, requestState }))).result)).toBe(
    "failed",
  );
  expect(seen()).toEqual([]);
});

test("cancelling a call withdraws its prompt, and a late yes runs nothing", async () => {
  const { ask, send, seen } = await raw();
  await ask({ id: 0, method: "initialize", params: { capabilities: { elicitation: {} } } });
  const { id } = await ask(toolCall(1, "pay"));
  expect((await ask({ method: "notifications/cancelled", params: { requestId: 1 } })).params).toEqual({
    requestId: id,
  });
  send({ id, result: { action: "accept" } });
  expect(statusOf((await ask(toolCall(2, "pay"))).result)).toBe("pending");
  expect(seen().join()).not.toContain("tools/call");
});
