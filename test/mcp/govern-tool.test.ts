import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import { McpServer as Server1 } from "@modelcontextprotocol/sdk/server/mcp.js";
import { McpServer as Server2 } from "@modelcontextprotocol/server";
import { verifyReceipt } from "sprag";
import { governTool } from "sprag/mcp";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { runExample } from "../examples/example.js";
import { approve, deny, gate, openShop } from "../support/shop.js";
import { connect, told } from "./clients.js";

const text = (value) => [{ type: "text", text: value }];

describe.each([1, 2])("SDK generation %i", (generation) => {
  async function openServer({ spec = {}, config = {}, ...options } = {}) {
    const desk = await openShop(options);
    const { shop, refund, firewall } = desk;
    shop.behave = ({ params }) => ({ content: text("ok"), structuredContent: shop.apply(params) });
    const server = new (generation === 1 ? Server1 : Server2)({ name: "shop", version: "1" });
    const handler = governTool(
      firewall,
      (_args, _extra, attempt) => {
        shop.calls++;
        return shop.behave(attempt);
      },
      { tool: "refund", effect: (args) => refund(args), ...spec },
    );
    server.registerTool(
      "refund",
      {
        inputSchema: z.object({ order: z.string(), cents: z.number() }),
        outputSchema: z.object({ id: z.string() }),
        ...config,
      },
      handler,
    );
    const [near, far] = InMemoryTransport.createLinkedPair();
    await server.connect(far);
    const client = await connect(generation, near);
    // The client checks results against the output schemas that it has seen.
    await client.listTools();
    const call = (cents, request?) =>
      client.callTool(
        { name: "refund", arguments: { order: "A1", cents } },
        ...(generation === 1 ? [undefined, request] : [request]),
      );
    return { ...desk, call, handler };
  }

  test("a worker makes an approved call, and the client's retry replays it", async () => {
    const { call, handler, firewall, ana, shop } = await openServer();
    await approve(ana, { request: await ana.request(told(await call(9000)).request_id) });
    expect(await firewall.runApproved({ tools: [handler] })).toMatchObject([{ status: "verified" }]);
    expect([told(await call(9000)).replayed, shop.calls]).toEqual([true, 1]);
  });

  test("an amendment reaches the client, and a worker parses its arguments with inputSchema", async () => {
    const inputSchema = z.object({
      order: z.string(),
      cents: z.number().transform((dollars) => dollars * 100),
    });
    const argsFor = ({ order, cents }) => ({ order, cents: cents / 100 });
    const { call, handler, firewall, ana, shop } = await openServer({
      config: { inputSchema },
      spec: { inputSchema, argsFor },
    });
    const { id, digest } = await ana.request(told(await call(90)).request_id);
    await ana.amend(id, { digest, params: { cents: 6000 } });
    expect(told(await call(90))).toMatchObject({ next: "call_with", suggested: { order: "A1", cents: 60 } });
    await firewall.runApproved({ tools: [handler] });
    expect(shop.refunds).toEqual([{ order: "A1", cents: 6000 }]);
  });

  test("a success is the handler's own result with a receipt, and a repeat says that it is one", async () => {
    const { call, shop, firewall } = await openServer({ spec: { context: async () => ({ mission: "t7" }) } });
    const first = await call(900);
    expect(first).toMatchObject({ content: text("ok"), structuredContent: { id: "re_1" } });
    const { receipt } = first._meta["sprag/outcome"];
    expect(await verifyReceipt(receipt, { keys: await firewall.publicKeys() })).toMatchObject({
      mission: "t7",
    });

    const again = await call(900);
    expect([again.isError, again.structuredContent]).toEqual([undefined, { id: "re_1" }]);
    expect(told(again)).toMatchObject({ status: "verified", replayed: true });
    expect(shop.calls).toBe(1);
  });

  test("a call waits for an owner, and then runs once", async () => {
    const { call, shop, ana } = await openServer();
    const waiting = await call(9000);
    const [request] = await ana.pending();
    expect(told(waiting)).toMatchObject({ status: "pending", request_id: request.id });
    expect([waiting.isError, shop.calls]).toEqual([true, 0]);
    expect(JSON.stringify(waiting)).not.toContain(request.digest);
    await approve(ana, { request });
    await Promise.all([call(9000), call(9000)]);
    expect(shop.refunds).toHaveLength(1);
  });

  test("a denial given through another tool blocks it", async () => {
    const { call, shop, ana, issueCredit } = await openServer();
    await deny(ana, await issueCredit({ ref: "A1", dollars: 90 }));
    const result = await call(9000);
    expect(told(result)).toMatchObject({ status: "blocked", blocked_by: "denial", next: "stop_and_ask" });
    expect([result.isError, shop.calls]).toEqual([true, 0]);
  });

  const declined = () => ({ content: text("Declined."), isError: true });
  test.each([
    ["an error result has ended", { effect: { expect: undefined } }, declined, "unverified", "Do not report"],
    ["classify can say more", { spec: { classify: () => "not_applied" } }, declined, "failed", "Declined."],
    ["a false success is a mismatch", {}, () => ({ content: text("Done!") }), "mismatch", "refundedCents"],
    ["a throw is unknown", {}, () => Promise.reject(new Error("Timed out.")), "unknown", "Timed out."],
  ])("%s", async (_, options, behave, status, said) => {
    const { call, shop } = await openServer(options);
    shop.behave = behave;
    const result = await call(900);
    expect([result.isError, told(result).status]).toEqual([true, status]);
    expect(result.content[0].text).toContain(said);
  });

  test("a client's cancellation reaches the attempt", async () => {
    const { call, shop } = await openServer();
    const [cancel, aborted] = [new AbortController(), gate()];
    shop.behave = ({ signal }) => {
      signal.addEventListener("abort", aborted.open);
      cancel.abort();
      return aborted.promise.then(() => Promise.reject(signal.reason));
    };
    await expect(call(900, { signal: cancel.signal })).rejects.toThrow();
    await aborted.promise;
    expect([told(await call(900)).status, shop.calls]).toEqual(["unknown", 1]);
  });

  test("a tool with no input schema is told to have one", async () => {
    const { call, shop } = await openServer({ config: { inputSchema: undefined } });
    expect((await call(900)).content[0].text).toContain("needs an inputSchema");
    expect(shop.calls).toBe(0);
  });
});

test("a misspelt spec is refused before any call", async () => {
  const { firewall, refund } = await openShop();
  const spec = { tool: "refund", effect: refund, contxt: {} };
  expect(() => governTool(firewall, () => {}, spec)).toThrow("contxt");
  expect(() => governTool(firewall, spec, () => {})).toThrow("governTool(firewall, handler, spec)");
});

test("the example refunds each order once", { timeout: 60_000 }, async () => {
  const printed = await runExample("mcp-server", []);
  expect(printed).toMatch(/"status":"pending".*Ana approves.*"replayed":true/s);
  expect(printed).toContain('The shop has refunded {"A1":900,"B2":9000}.');
});
