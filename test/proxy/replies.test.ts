import { remoteServer } from "@sprag/mcp";
import { expect, test } from "vitest";
import {
  envelope,
  overStreams,
  ownerAt,
  scriptedServer,
  statusOf,
  told,
  toolCall,
  wire,
  workplace,
} from "./harness.js";

const POLICY = `
default: allow
effects: { note.add: { params: { to: string, text: string }, target: params.to } }
tools: { add: { effect: note.add } }
`;
const DONE = { content: [{ type: "text", text: "added" }] };
const add = (id, more?, text = "hello") => toolCall(id, "add", { to: "ana", text }, more);

const http =
  (status, headers?) =>
  ({ response }) =>
    response.writeHead(status, headers).end("No.");
const error =
  (code, status?) =>
  ({ send }) =>
    send({ error: { code, message: "No." } }, status);

const NEVER_REACHED = ["failed", "not_applied"];
const ENDED = ["unverified", "ended"];
const UNKNOWN = ["unknown", "error"];

const WAYS = [
  ...[301, 307, 400, 401, 403, 404, 405, 406, 413, 415, 429, 501].map((status) => [
    `HTTP ${status}`,
    NEVER_REACHED,
    http(status),
  ]),
  ["HTTP 400 with a JSON-RPC error", NEVER_REACHED, error(-32000, 400)],
  [
    "HTTP 401 with a body that is cut",
    NEVER_REACHED,
    ({ response }) => response.writeHead(401).write("N", () => response.destroy()),
  ],
  ...[-32700, -32600, -32601, -32020, -32021, -32022, -32042].map((code) => [
    `error ${code}`,
    NEVER_REACHED,
    error(code),
  ]),
  ...[-32602, -32603, -32000, 7].map((code) => [`error ${code}`, ENDED, error(code)]),
  ["isError", ENDED, () => ({ content: [{ type: "text", text: "No." }], isError: true })],
  [
    "error -32601 after the tool has asked the client something",
    ENDED,
    ({ events }, id) => {
      const messages = [
        { id: "s1", method: "roots/list" },
        { id, error: { code: -32601, message: "No." } },
      ];
      events().end(messages.map((one) => `data: ${JSON.stringify({ jsonrpc: "2.0", ...one })}\n\n`).join(""));
    },
  ],
  ...[202, 303, 408, 500, 502, 503, 504].map((status) => [`HTTP ${status}`, UNKNOWN, http(status)]),
  ["a cut connection", UNKNOWN, ({ response }) => response.destroy()],
  ["a stream that ends with no reply", UNKNOWN, ({ events }) => events().end(": bye\n\n")],
  ["a stream that cannot be resumed", UNKNOWN, ({ events }) => events().end("id: 1\nretry: 1\ndata:\n\n")],
  ["a response with no result", UNKNOWN, ({ send }) => send({})],
  ["a result of an unknown kind", UNKNOWN, () => ({ resultType: "deferred" })],
  ["a result", ["unverified", "ok"], () => DONE],
  [
    "a result on several lines of a stream",
    ["unverified", "ok"],
    ({ events }, id) =>
      events().end(`\ufeffdata: {"jsonrpc": "2.0",\r\ndata: "id": ${id}, "result": {"content": []}}\r\n\r\n`),
  ],
];

async function start(answer) {
  const place = workplace(POLICY);
  const calls = [];
  const server = await scriptedServer((message, exchange) =>
    message.method ? answer(calls.push(message.params), exchange, message) : http(404)(exchange),
  );
  const client = wire(await overStreams(place, server.connect));
  const ask = async (message) => {
    let reply = await client.ask(message);
    while (reply.method) reply = await client.next();
    return reply;
  };
  return { place, server, calls, ask, ...(await ownerAt(place)) };
}

test.each(WAYS)("%s counts as %j", async (_, [status, reply], way) => {
  const { ask, calls, firewall } = await start((count, exchange, { id }) =>
    count === 1 ? way(exchange, id) : DONE,
  );
  const first = await ask(add(1));
  const settled = [];
  for await (const event of firewall.history()) if (event.type === "settled") settled.push(event);
  expect(settled).toMatchObject([{ status, reply }]);
  expect([first.id, first.error !== undefined || first.result.isError === true]).toEqual([1, reply !== "ok"]);
  // The client hears the server's own words, unless nobody knows what happened.
  if (reply === "error") expect(told(first.result).status).toBe("unknown");
  else if (reply !== "ok") expect(JSON.stringify(first)).toMatch(/No\.|HTTP 401/);

  const retry = await ask(add(2));
  expect([calls.length, retry.result._meta["sprag/outcome"].replayed]).toEqual(
    status === "failed" ? [2, false] : [1, true],
  );
  if (reply === "ended") expect(told(retry.result).message).toContain("ended with an error");
});

test("a refusal says what to do about it", async () => {
  const { ask } = await start((count, exchange) =>
    (count === 1 ? http(401) : http(429, { "retry-after": "7" }))(exchange),
  );
  expect((await ask(add(1))).error.message).toContain("SPRAG_SERVER_TOKEN");
  expect((await ask(add(2))).error.message).toContain("Retry-After: 7");
});

test("a call is failed if no connection is made, or TLS is not agreed", async () => {
  const { ask, server, calls } = await start(() => DONE);
  const secure = remoteServer(new URL(server.url.href.replace("http", "https")));
  expect(statusOf((await wire(await overStreams(workplace(POLICY), secure)).ask(add(1))).result)).toBe(
    "failed",
  );
  server.close();
  expect(statusOf((await ask(add(1))).result)).toBe("failed");
  expect(calls).toEqual([]);
});

const ASKING = { resultType: "input_required", requestState: "the server's" };
const modern = (more?) => ({ _meta: envelope(), ...more });

test("a round of input that is abandoned gives way to the same call, and to another on its target", async () => {
  const { ask, settlements } = await start((_, __, { params }) => (params.requestState ? DONE : ASKING));
  const abandoned = (await ask(add(1, modern()))).result.requestState;
  expect((await ask(add(2, modern()))).result.resultType).toBe("input_required");
  const { requestState } = (await ask(add(3, modern(), "goodbye"))).result;
  // A call on another target leaves it be.
  await ask(toolCall(4, "add", { to: "bob", text: "hello" }, modern()));
  expect((await ask(add(5, modern({ requestState: abandoned })))).error.code).toBe(-32602);
  expect((await ask(add(6, modern({ requestState }), "goodbye"))).result).toMatchObject(DONE);
  expect(await settlements()).toEqual(["failed", "failed", "unverified"]);
});

test("a call that is abandoned after it has had an answer is not taken to have done nothing", async () => {
  const { ask, calls, settlements } = await start(() => ASKING);
  const { requestState } = (await ask(add(1, modern()))).result;
  await ask(add(2, modern({ requestState })));
  expect(told((await ask(add(3, modern()))).result).message).toContain("may have changed something");
  expect([calls.length, await settlements()]).toEqual([2, ["unverified"]]);
});
