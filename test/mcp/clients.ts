import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Client as Client2 } from "@modelcontextprotocol/client";
import { StdioClientTransport as Stdio2 } from "@modelcontextprotocol/client/stdio";
import { Client as Client1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as Stdio1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { onTestFinished } from "vitest";

/** Node's arguments for the `sprag` command, from any folder. */
export const SPRAG = [
  "--import",
  pathToFileURL(createRequire(import.meta.url).resolve("tsx")).href,
  join(import.meta.dirname, "../../packages/cli/src/bin.ts"),
];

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
