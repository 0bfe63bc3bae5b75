import fc from "fast-check";
import { expect, test } from "vitest";
import { itemsOf, JsonText, membersOf, stringify } from "../../packages/mcp/src/proxy/json-text.js";
import { Outline } from "../../packages/mcp/src/proxy/outline.js";
import {
  node,
  overHttp,
  overStreams,
  postStateless,
  RECORDER,
  scriptedServer,
  statusOf,
  told,
  toolCall,
  wire,
  workplace,
} from "./harness.js";

const POLICY = `
default: allow
effects:
  post.create:
    read: { tool: get, args: { id: ref }, state: result.structuredContent }
    expect: '{"found": true}'
tools: { create: { effect: post.create, ref: string(result.structuredContent.id) } }
`;
const ID = "1234567890123456789";

/** A server whose tools give the text of a result. */
async function giving(textFor) {
  const { connect } = await scriptedServer(({ id, params }, { response }) =>
    response.end(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},${textFor(params)}}`),
  );
  return connect;
}

test("a 64-bit id is unchanged in a result, in its read-back and in its replay", async () => {
  const own = `"structuredContent":{"id":${ID},"id_str":"${ID}","replies":[1,-${ID}]}`;
  const connect = await giving(({ name, arguments: { id } }) =>
    name === "get"
      ? `"result":{"structuredContent":{"found":${id === ID}}}`
      : `"result":{"content":[],${own}}`,
  );
  const { send, line } = wire(await overStreams(workplace(POLICY), connect));
  for (const replayed of [false, true]) {
    send(toolCall(`replayed ${replayed}`, "create"));
    const text = await line();
    for (const piece of [`"id":${ID}`, `"id_str":"${ID}"`, `[1,-${ID}]`]) expect(text).toContain(piece);
    expect(JSON.parse(text).result._meta).toEqual({
      "sprag/outcome": { status: "verified", replayed, receipt: expect.any(String) },
    });
  }
});

const DEEP = `${"[".repeat(100_000)}${"]".repeat(100_000)}`;

test.each([
  ["a result", (value) => `"result":{"content":[],"structuredContent":{"a":${value}}}`],
  ["an error result", (value) => `"result":{"isError":true,"content":[],"_meta":{"a":${value}}}`],
  ["an error", (value) => `"error":{"code":1,"message":"No.","data":{"a":${value}}}`],
  ["a question", (value) => `"result":{"resultType":"input_required","inputRequests":{"a":${value}}}`],
])("%s arrives whole, however deep and whatever its numbers, over stdio and HTTP", async (_, around) => {
  const value = `[${ID},1e999,0.10000000000000000001,${DEEP}]`;
  const connect = await giving(() => around(value));
  const { send, line } = wire(await overStreams(workplace(POLICY), connect));
  send(toolCall(7, "fetch"));
  const overhead = await postStateless(await overHttp(workplace(POLICY), connect), toolCall(7, "fetch"));
  for (const text of [await line(), await overhead.text()])
    expect([JSON.parse(text).id, text.includes(`{"a":${value}`)]).toEqual([7, true]);
});

test("a request that is too long, too deep or broken is refused under its own id, wherever that stands", async () => {
  const place = workplace(POLICY);
  const proxy = await overStreams(place, node(RECORDER, place.log));
  const url = await overHttp(place, node(RECORDER, place.log));
  const { next } = wire(proxy);
  for (const value of [JSON.stringify('"id":5}\\'.repeat(1024 * 1024)), DEEP, "NaN"]) {
    const call = `"method":"tools/call","params":{"id":6,"name":"pay","arguments":{"a":${value}}}`;
    for (const body of [`{"jsonrpc":"2.0","id":"mine",${call}}`, `{${call},"jsonrpc":"2.0","id":"mine"}`]) {
      proxy.input.write(`${body}\n`);
      const posted = await fetch(url, {
        method: "POST",
        headers: { "content-type": "application/json" },
        body,
      });
      for (const reply of [await next(), await posted.json()])
        expect(reply).toMatchObject({
          id: "mine",
          error: { message: expect.stringContaining("not forwarded") },
        });
    }
  }
  expect(place.seen()).toEqual([]);
});

test("a result that is too long costs only its own call", async () => {
  const script = `
    const replies = [];
    require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
      const { id, params } = JSON.parse(line);
      const text = "x".repeat(params.name === "long" ? 2 ** 26 : 1);
      replies[params.name === "long" ? 0 : 1] = { result: { content: [{ type: "text", text }] }, jsonrpc: "2.0", id };
      if (replies[0] && replies[1]) for (const reply of replies) console.log(JSON.stringify(reply));
    });`;
  const { send, next } = wire(await overStreams(workplace(POLICY), node("-e", script)));
  send(toolCall(1, "long"));
  send(toolCall(2, "short"));
  const [long, short] = [await next(), await next()].sort((left, right) => left.id - right.id);
  expect([told(long.result).error, statusOf(short.result)]).toEqual([
    expect.stringContaining("64 MiB"),
    "unverified",
  ]);
});

test("cutting any JSON into its members loses nothing, and an outline finds the id wherever the chunks end", () => {
  const tricky = fc.string({ unit: fc.constantFrom(...'a"\\{}[],: é') });
  const value = fc.oneof(tricky, fc.jsonValue(), fc.array(tricky));
  fc.assert(
    fc.property(fc.dictionary(tricky, value), tricky, fc.nat(), fc.nat(2), (params, id, cut, indent) => {
      const text = JSON.stringify({ method: "m", params, list: Object.values(params), id }, null, indent);
      const members = membersOf(new JsonText(text));
      const again = stringify({ ...members, params: membersOf(members.params), list: itemsOf(members.list) });
      expect(JSON.parse(again)).toEqual(JSON.parse(text));
      const bytes = Buffer.from(text);
      const at = cut % bytes.length;
      expect(new Outline([bytes.subarray(0, at), bytes.subarray(at)]).requestId).toBe(id);
    }),
    { seed: 16, numRuns: 300 },
  );
});
