import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { inspect } from "../../packages/mcp/src/proxy/inspect.js";
import {
  eventually,
  node,
  overStreams,
  ownerAt,
  RECORDER,
  statusOf,
  told,
  toolCall,
  wire,
  workplace,
} from "./harness.js";

const POLICY = `
default: allow
presets: [{ filesystem: { base: . } }]
pass: [look]
tools: { hang: { effect: mcp.hang, notApplied: true } }
rules:
  - { name: no-euros, effect: [mcp.pay, mcp.look], when: 'params.what == "é€😀"', action: deny }
  - { name: big, effect: mcp.big, action: ask }
`;

async function start(options?, policy = POLICY) {
  const place = workplace(policy);
  const proxy = await overStreams(place, node(RECORDER, place.log), options);
  return { place, proxy, ...place, ...wire(proxy) };
}

const cancel = (requestId) => ({ method: "notifications/cancelled", params: { requestId, reason: "bored" } });

test("what cannot be checked gets an error and is never forwarded", async () => {
  const { proxy, next, ask, seen } = await start();
  const call = JSON.stringify(toolCall(1, "pay", { what: "x" }));
  const cases = [
    ["{nope", -32700],
    [Buffer.from(call.replace('"x"', '"\xff"'), "latin1"), -32700],
    [`\ufeff${call}`, -32700],
    [`${call}${call}`, -32700],
    [call.replace('"x"', `${"[".repeat(1e5)}${"]".repeat(1e5)}`), -32700],
    [`[${call}]`, -32600],
    ["[]", -32600],
    ["null", -32600],
    [call.replace('"method"', '"method":"ping","method"'), -32600],
    [call.replace('"what"', '"what":1,"wh\\u0061t"'), -32600],
    [call.replace('"id":1,', ""), -32600],
    [call.replace('"id":1', '"id":null'), -32600],
    [call.replace('"id":1', '"id":{}'), -32600],
    [call.replace("2.0", "1.0"), -32600],
    [call.replace('"method"', '"method":"ping","Method"'), -32600],
    [call.replace('"method"', '"result":{},"Method"'), -32600],
    [call.replace("tools/call", "Tools/Call"), -32600],
    [call.replace('"x"', "12345678901234567891"), -32600],
    [call.replace('"x"', "1e999"), -32600],
    [call.replace('"x"', `"${"x".repeat(8 * 1024 * 1024)}"`), -32600],
    [call.replace('"name"', '"Name":"other","name"'), -32602],
    [call.replace('"arguments"', '"argumentſ"'), -32602],
    [call.replace('"pay"', '["pay"]'), -32602],
    [JSON.stringify(toolCall(1, "pay", "{}")), -32602],
    ['{"jsonrpc":"2.0","id":1,"method":"Resources/Read","params":{"uri":"a:b"}}', -32600],
    ['{"jsonrpc":"2.0","method":"resources/read","params":{"uri":"a:b"}}', -32600],
    ['{"jsonrpc":"2.0","id":1,"method":"resources/read","params":{"uri":"a:b","URI":"a:c"}}', -32602],
    ['{"jsonrpc":"2.0","id":1,"method":"resources/read","params":{"uri":["a:b"]}}', -32602],
    [JSON.stringify(toolCall(1, "pay", { what: "x" }, { requestState: "made up" })), -32602],
  ];
  for (const [line, code] of cases) {
    proxy.input.write(Buffer.concat([Buffer.from(line), Buffer.from("\n")]));
    expect(await next(), String(line).slice(0, 200)).toMatchObject({ error: { code } });
  }
  await ask({ id: 2, method: "ping" });
  expect(seen()).toEqual(['{"jsonrpc":"2.0","id":2,"method":"ping"}']);
});

test("a line is refused as soon as it passes the limit, before it ends", async () => {
  const { proxy, next } = await start();
  proxy.input.write(Buffer.alloc(8 * 1024 * 1024 + 1, "x"));
  expect((await next()).error.message).toContain("8 MiB");
});

test("any JSON is accepted whatever its spacing, and never with a key twice", () => {
  const key = fc.string({ unit: fc.constantFrom(...'a"\\{}:1 é') });
  const line = (params) => Buffer.from(`{"jsonrpc": "2.0", "method": "m", "params": ${params}}`);
  fc.assert(
    fc.property(key, fc.dictionary(key, fc.oneof(key, fc.jsonValue())), (name, value) => {
      const [text, quoted] = [JSON.stringify(value, null, 1), JSON.stringify(name)];
      expect(inspect(line(text)).message.params).toEqual(JSON.parse(text));
      expect(inspect(line(`{${quoted}: ${text}, ${quoted} : 1}`)).refusal.text).toContain("twice");
    }),
    { seed: 6, numRuns: 300 },
  );
});

test("the server gets the checked value, serialized again", async () => {
  const { proxy, next, seen } = await start();
  proxy.input.write(
    '{ "jsonrpc":"2.0", "id":1, "method":"tools\\/call",\r"params":{"name":"p\\u0061y","arguments":{"what":1.0}}}\r\n',
  );
  expect(statusOf((await next()).result)).toBe("unverified");
  expect(seen()).toEqual([JSON.stringify(toolCall(1, "pay", { what: 1 }))]);
});

test("a call split at every byte boundary is still governed, and its characters arrive intact", async () => {
  const { proxy, next, seen } = await start();
  async function split(message, at) {
    const bytes = Buffer.from(`${JSON.stringify(message)}\n`);
    proxy.input.write(bytes.subarray(0, at));
    await setImmediate();
    proxy.input.write(bytes.subarray(at));
    return (await next()).result;
  }
  const [denied, allowed] = [toolCall(1, "pay", { what: "é€😀" }), toolCall(1, "pay", { what: "😀€é" })];
  const boundaries = Buffer.byteLength(JSON.stringify(denied));
  for (let at = 1; at <= boundaries; at++) {
    expect(told(await split(denied, at))).toMatchObject({ status: "blocked", blocked_by: "no-euros" });
    expect(statusOf(await split(allowed, at))).toBe("unverified");
  }
  expect(seen()).toEqual(Array(boundaries).fill(JSON.stringify(allowed)));
});

test("an id cannot be reused while the server may still answer under it", async () => {
  const { ask, send, seen } = await start();
  await ask(toolCall(1, "hang"));
  expect(await ask(toolCall(1, "pay", { what: 1 }))).toMatchObject({ error: { code: -32600 } });
  send(cancel(1));
  expect(await ask({ id: 1, method: "ping" })).toMatchObject({ error: { code: -32600 } });
  expect(await ask({ id: "1", method: "ping" })).toHaveProperty("result");
  expect(seen().map((line) => JSON.parse(line).method)).toEqual([
    "tools/call",
    "notifications/cancelled",
    "ping",
  ]);
});

test("a cancellation is forwarded, then read back, and is never failed without proof", async () => {
  const { place, folder, ask, send, seen } = await start();
  const { settlements } = await ownerAt(place);
  await ask(toolCall(1, "write_file", { path: join(folder, "a.txt"), content: "landed" }));
  send(cancel(1));
  await eventually(async () => expect(await settlements()).toEqual(["verified"]));
  await ask(toolCall(2, "hang"));
  send(cancel(2));
  await eventually(async () => expect(await settlements()).toEqual(["verified", "unknown"]));

  const retry = await ask(toolCall(3, "hang"));
  expect([retry.id, told(retry.result).status]).toEqual([3, "unknown"]);
  await ask({ id: 4, method: "ping" });
  expect(seen().map((line) => JSON.parse(line))).toMatchObject([
    { id: 1 },
    cancel(1),
    { id: 2 },
    cancel(2),
    { id: 4 },
  ]);
});

test("a call waits for an owner with progress, and runs when approved", async () => {
  const { place, ask, next, seen } = await start({ waitMs: 60_000 });
  const progress = await ask(toolCall(1, "big", {}, { _meta: { progressToken: "t" } }));
  expect(progress).toMatchObject({ method: "notifications/progress", params: { progressToken: "t" } });
  expect(seen()).toEqual([]);
  await (await ownerAt(place)).answer("approve");
  let reply = await next();
  while (reply.method) reply = await next();
  expect(statusOf(reply.result)).toBe("unverified");
  expect(seen()).toHaveLength(1);
});

test("a wait that runs out gives pending", async () => {
  const { ask, seen } = await start({ waitMs: 50 });
  const { result } = await ask(toolCall(1, "big"));
  expect([result.isError, told(result).status, seen()]).toEqual([true, "pending", []]);
});

test("a call that is cancelled while it waits does not run when it is approved", async () => {
  const { place, proxy, ask, send, seen } = await start({ waitMs: 60_000 });
  await ask(toolCall(1, "big", {}, { _meta: { progressToken: "t" } }));
  send(cancel(1));
  const { answer, settlements } = await ownerAt(place);
  await answer("approve");
  proxy.input.end();
  await proxy.ended;
  expect([seen(), await settlements()]).toEqual([[], []]);
});

test("the server's notices and requests are relayed byte for byte, and its chatter is not", async () => {
  const { proxy, send, line, ask, seen } = await start();
  send({ method: "say", params: { line: "Server started!" } });
  for (const notice of [
    '{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}',
    '{"jsonrpc":"2.0","method":"notifications/resources/updated","params":{"uri":"é://😀"}}',
    '{"jsonrpc": "2.0", "id": 1, "method": "sampling/createMessage", "params": {"n": 12345678901234567891}}',
  ]) {
    send({ method: "say", params: { line: notice } });
    expect(await line()).toBe(notice);
  }
  send({ id: 1, result: { model: "m" } });
  await ask({ id: 1, method: "ping" });
  expect(seen().at(-2)).toBe('{"jsonrpc":"2.0","id":1,"result":{"model":"m"}}');
  expect(proxy.logged).toEqual([expect.stringContaining("Server started!")]);
});

test("a call that asks for input goes on only with the same arguments, and only once", async () => {
  const { ask, seen } = await start();
  const { requestState } = (await ask(toolCall(1, "question", { to: "ana" }))).result;
  const again = (id, to) => ask(toolCall(id, "question", { to }, { requestState }));
  expect(await again(2, "bob")).toMatchObject({ error: { code: -32602 } });
  expect((await again(3, "ana")).result.params.requestState).toBe("the server's");
  expect(await again(4, "ana")).toMatchObject({ error: { code: -32602 } });
  expect(seen()).toHaveLength(2);
});

test("a server's JSON-RPC error reaches the client as it is", async () => {
  const { ask } = await start();
  expect((await ask(toolCall(1, "crash"))).error).toEqual({ code: -32000, message: "It broke.", data: 1 });
});

test("a passed tool needs no ledger, and a governed one does not run without it", async () => {
  const { proxy, ask, seen } = await start();
  expect(told((await ask(toolCall(1, "look", { what: "é€😀" }))).result).blocked_by).toBe("no-euros");
  expect(told((await ask(toolCall(1, "look"))).result).status).toBe("blocked");
  await proxy.gate.close();
  expect((await ask(toolCall(2, "pay", { what: 1 }))).error.message).toContain("Nothing ran");
  expect((await ask(toolCall(3, "look", { what: 1 }))).result.params.name).toBe("look");
  expect(seen()).toHaveLength(1);
});

test("when the server dies, its call is unknown and its exit is reported", async () => {
  const { proxy, ask } = await start();
  expect(told((await ask(toolCall(1, "exit"))).result).status).toBe("unknown");
  expect([await proxy.ended, proxy.logged]).toEqual([7, ["The server exited with code 7."]]);
});

test("an idempotent call is not sent again, since the server never had the key", async () => {
  const policy =
    "{ default: allow, effects: { pay: { idempotent: { forMs: 60000 } } }, tools: { exit: { effect: pay } } }";
  const { place, proxy, ask, seen } = await start({}, policy);
  await ask(toolCall(1, "exit"));
  await proxy.ended;
  const again = wire(await overStreams(place, node(RECORDER, place.log)));
  expect(told((await again.ask(toolCall(2, "exit"))).result).status).toBe("unknown");
  expect(seen()).toHaveLength(1);
});

test("a last call is answered after the client closes, and a server that lingers is killed", async () => {
  const { proxy, next } = await start();
  proxy.input.end(JSON.stringify(toolCall(1, "linger")));
  const { pid } = (await next()).result;
  expect(await proxy.ended).toBe(0);
  expect(() => process.kill(pid, 0)).toThrow("ESRCH");
});
