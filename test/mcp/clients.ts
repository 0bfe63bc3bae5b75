import { Client as Client2 } from "@modelcontextprotocol/client";
import { StdioClientTransport as Stdio2 } from "@modelcontextprotocol/client/stdio";
import { Client as Client1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as Stdio1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { onTestFinished } from "vitest";

/** The official client of one generation, which is closed when the test ends. */
export async function connect(generation, transport, options?) {
  const client = new (generation === 1 ? Client1 : Client2)({ name: "test", version: "1" }, options);
  onTestFinished(() => client.close());
  await client.connect(transport);
  return client;
}

export const connectStdio = (generation, server, options?) =>
  connect(generation, new (generation === 1 ? Stdio1 : Stdio2)(server), options);

/** What Sprag told the model, in the last block of a result. */
export const told = (result) => JSON.parse(result.content.at(-1).text);
