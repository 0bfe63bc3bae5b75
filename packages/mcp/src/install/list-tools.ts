import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/client";
import { clip, errorText } from "@sprag/core";
import type { ListedServer } from "@sprag/policy";
import { childServer } from "../proxy/child.js";
import type { Message } from "../proxy/message.js";
import type { Upstream } from "../proxy/upstream.js";
import { type Address, addressOf, policyNameOf } from "./address.js";
import { headersKeyOf } from "./by-url.js";
import type { ServerEntry } from "./servers.js";

/** A server's tools, or why there are none. */
export interface Listing extends ListedServer {
  /** Set where a URL answered in a way that shows that the proxy could not use it either. */
  readonly unusable?: string;
}

const AT_ONCE = 8;

/** Starts or calls each server, asks only for its list of tools, and ends it. One that fails stops no other. */
export async function listTools(
  path: string,
  entries: readonly ServerEntry[],
  timeoutMs: number,
): Promise<Listing[]> {
  const listings: Listing[] = [];
  const queue = entries.entries();
  async function work(): Promise<void> {
    for (const [index, entry] of queue) listings[index] = await listingOf(path, entry, timeoutMs);
  }
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return listings;
}

async function listingOf(path: string, entry: ServerEntry, timeoutMs: number): Promise<Listing> {
  const server = policyNameOf(entry);
  if (entry.isOff) return { server, failure: "It is turned off." };
  const sdk = await import("@modelcontextprotocol/client");
  const signal = AbortSignal.timeout(timeoutMs);
  const options = { signal, timeout: timeoutMs };
  let ended: string | undefined;
  let status: number | undefined;

  function transportTo(address: Address): Transport {
    if ("words" in address) return childTransport(address, (text) => (ended = text));
    if (!URL.canParse(address.url)) throw new Error("Its URL is not valid.");
    return new sdk.StreamableHTTPClientTransport(new URL(address.url), {
      requestInit: { headers: address.headers },
      async fetch(url, init) {
        // The errors of fetch may quote the URL or a header, and either may hold a key.
        const response = await fetch(url, { ...init, redirect: "manual" }).catch((error) => {
          throw new Error(`Its URL cannot be reached (${error.cause?.code ?? error.name}).`);
        });
        if (init?.method === "POST" && !response.ok) status = response.status;
        return response;
      },
    });
  }

  async function ask(address: Address, mode: "legacy" | "auto"): Promise<Listing> {
    const client = new sdk.Client({ name: "sprag", version: "1" }, { versionNegotiation: { mode } });
    const transport = transportTo(address);
    const stop = () => void transport.close();
    signal.addEventListener("abort", stop);
    try {
      await client.connect(transport, options);
      const hasTools = client.getServerCapabilities()?.tools !== undefined;
      const tools = hasTools ? (await client.listTools(undefined, options)).tools : [];
      return { server, tools, ...("words" in address && { command: address.words, cwd: address.cwd }) };
    } finally {
      signal.removeEventListener("abort", stop);
      await transport.close();
    }
  }

  try {
    const address = addressOf(path, entry);
    return await ask(address, "legacy").catch((error) => {
      // A server of revision 2026-07-28 may refuse the older handshake.
      if (signal.aborted || (!(error instanceof sdk.ProtocolError) && status !== 400)) throw error;
      return ask(address, "auto");
    });
  } catch (error) {
    if (signal.aborted) return { server, failure: `It did not answer within ${timeoutMs / 1000} s.` };
    if (status === undefined) return { server, failure: ended ?? clip(errorText(error), 300) };
    return { server, failure: `Its URL answered with HTTP ${status}.`, unusable: unusable(entry, status) };
  }
}

function unusable({ fields, client }: ServerEntry, status: number): string | undefined {
  // A server that signs in by OAuth may still have headers, such as one that chooses its tools.
  const headers = [...(fields.get(headersKeyOf(client))?.fields().keys() ?? [])];
  const hasToken =
    fields.has("bearer_token_env_var") || headers.some((name) => /auth|key|token|secret/i.test(name));
  if (status === 401 && !hasToken)
    return "its URL asks for a sign-in, and the proxy has no OAuth. Give it a bearer token";
  if (status === 404 || status === 405 || (status >= 300 && status < 400))
    return `its URL answered with HTTP ${status}. Give it the server's Streamable HTTP URL`;
  return undefined;
}

/** The proxy's own way to start a server, which also ends whatever a launcher such as npx has started. */
function childTransport(
  { words: [command = "", ...args], env, cwd }: Extract<Address, { cwd: string }>,
  died: (why: string) => void,
): Transport {
  let upstream: Upstream | undefined;
  let over: Promise<void> | undefined;
  let isOver = false;
  const transport: Transport = {
    async start() {
      over = new Promise((resolve) => {
        upstream = childServer(command, args, { env, cwd, stderr: "ignore" })({
          receive: ({ message }) => transport.onmessage?.(message as JSONRPCMessage),
          lose: (error) => transport.onerror?.(error),
          log() {},
          pause() {},
          end({ text }) {
            if (!isOver) died(text);
            isOver = true;
            transport.onclose?.();
            resolve();
          },
        });
      });
      if (!upstream) await over;
    },
    send: async (message) => upstream?.send({ message: message as Message, text: JSON.stringify(message) }),
    async close() {
      if (!isOver) upstream?.close();
      isOver = true;
      await over;
    },
  };
  return transport;
}
