import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import { McpServer as Server1 } from "@modelcontextprotocol/sdk/server/mcp.js";
import { UrlElicitationRequiredError as UrlRequired1 } from "@modelcontextprotocol/sdk/types.js";
import {
  acceptedContent,
  inputRequired,
  McpServer as Server2,
  UrlElicitationRequiredError as UrlRequired2,
} from "@modelcontextprotocol/server";
import { governTool } from "sprag/mcp";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import {
  aDate,
  DAY,
  declined,
  expectNoSuccess,
  HOST_ONLY,
  HUGE_PNG,
  openDesk,
  PNG,
  refuses,
  timesOut,
} from "../adapters/ordinary.js";
import { connect, told } from "./clients.js";

const says = (text) => ({ content: [{ type: "text", text }] });
const image = { type: "image", data: PNG, mimeType: "image/png" };

/** A server with one handler under two names, `bare` and `governed`. */
async function openServer(generation, handler, clientOptions?) {
  const desk = await openDesk();
  const server = new (generation === 1 ? Server1 : Server2)({ name: "shop", version: "1" });
  const config = { inputSchema: z.object({ at: aDate }) };
  server.registerTool("bare", config, handler);
  server.registerTool("governed", config, governTool(desk.firewall, handler, { tool: "act", ...desk.spec }));
  const [near, far] = InMemoryTransport.createLinkedPair();
  await server.connect(far);
  const client = await connect(generation, near, clientOptions);
  const call = (name, { at = DAY, ...options } = {}) =>
    client.callTool({ name, arguments: { at } }, ...(generation === 1 ? [undefined, options] : [options]));
  return { ...desk, client, call };
}

describe.each([1, 2])("SDK generation %i", (generation) => {
  test.each([
    ["input that the schema refuses", () => says("Sent."), [], "validation", { at: 1 }],
    ["a refusal", refuses, ["not_applied: failed"], "Card declined."],
    ["a result with isError", () => declined, ["ended: unverified"], "Card declined."],
    [
      "a question after a part of the work",
      () => inputRequired({ requestState: "half" }),
      ["ended: unverified"],
      "may have changed",
    ],
    [
      "a task that has only started",
      () => ({ task: { taskId: "t1", status: "working" } }),
      ["error: unknown"],
      "t1",
    ],
    ["a throw", timesOut, ["error: unknown"], "Timed out."],
  ])(
    "%s is an error to the model, also when the call is made again",
    async (_, handler, endings, text, options) => {
      const server = await openServer(generation, handler);
      const first = await server.call("governed", options);
      expect(await server.endings()).toEqual(endings);
      for (const { isError, content } of [first, await server.call("governed", options)]) {
        expect([isError, content.at(-1).text]).toEqual([true, expect.stringContaining(text)]);
        expectNoSuccess(content);
      }
    },
  );

  test.each([
    ["rich content", () => ({ content: [image], structuredContent: { id: 7 }, _meta: { trace: HOST_ONLY } })],
    ["a transform", ({ at }) => says(at.toUTCString())],
    ["the request's context", (_, extra) => says(typeof (extra.mcpReq?.id ?? extra.requestId))],
  ])("of a tool with %s, the client gets the same result bare and governed", async (_, handler) => {
    const { call } = await openServer(generation, handler);
    const bare = await call("bare");
    expect(await call("governed")).toEqual({
      ...bare,
      _meta: { ...bare._meta, "sprag/outcome": expect.anything() },
    });
  });

  test("an error keeps its images, and what is not for the model stays out of its text", async () => {
    const forUser = { type: "text", text: HOST_ONLY, annotations: { audience: ["user"] } };
    const handler = () => ({
      ...declined,
      content: [...declined.content, image, forUser],
      _meta: { trace: HOST_ONLY },
    });
    const result = await (await openServer(generation, handler)).call("governed");
    expect([result.content.slice(0, -1), result._meta.trace]).toEqual([[image, forUser], HOST_ONLY]);
    expect(told(result).result).toEqual(declined);
  });

  test("an image that is too large to store is given once, and a replay has no broken one", async () => {
    const { call } = await openServer(generation, () => ({ content: [{ ...image, data: HUGE_PNG }] }));
    expect((await call("governed")).content[0].data).toHaveLength(HUGE_PNG.length);
    expect((await call("governed")).content).toEqual([
      { type: "text", text: expect.stringContaining("too large") },
      { type: "text", text: expect.stringContaining("did not run again") },
    ]);
  });

  test("progress reaches the client", async () => {
    const { call } = await openServer(generation, async (_, extra) => {
      const { progressToken } = (extra.mcpReq ?? extra)._meta;
      await (extra.mcpReq?.notify ?? extra.sendNotification)({
        method: "notifications/progress",
        params: { progressToken, progress: 1 },
      });
      return says("Sent.");
    });
    const seen = [];
    await call("governed", { onprogress: ({ progress }) => seen.push(progress) });
    expect(seen).toEqual([1]);
  });

  test("a handler that sends its user to a URL first runs when the call is made again", async () => {
    let signedIn = false;
    const visit = { mode: "url", elicitationId: "e1", url: "https://shop.example/in", message: "Sign in." };
    const { call, endings } = await openServer(generation, () => {
      if (signedIn) return says("Sent.");
      throw new (generation === 1 ? UrlRequired1 : UrlRequired2)([visit]);
    });
    await expect(call("governed")).rejects.toMatchObject({ code: -32042, data: { elicitations: [visit] } });
    signedIn = true;
    expect(await call("governed")).toMatchObject(says("Sent."));
    expect(await endings()).toEqual(["not_applied: failed", "ok: unverified"]);
  });
});

test("a handler that asks for input first goes on with the answer", async () => {
  const requestedSchema = { type: "object", properties: { as: { type: "string" } } };
  function handler(_, { mcpReq }) {
    const answer = acceptedContent(mcpReq.inputResponses, "how");
    if (answer) return says(`Refunded as ${answer.as}.`);
    return inputRequired({
      inputRequests: { how: inputRequired.elicit({ message: "How?", requestedSchema }) },
    });
  }
  const { client, call, endings } = await openServer(2, handler, {
    capabilities: { elicitation: { form: {} } },
  });
  client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { as: "voucher" } }));
  for (const name of ["bare", "governed"])
    expect(await call(name)).toMatchObject(says("Refunded as voucher."));
  expect(await endings()).toEqual(["not_applied: failed", "ok: unverified"]);
});
