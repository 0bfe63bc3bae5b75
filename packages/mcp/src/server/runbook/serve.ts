import { openFirewall } from "@sprag/builtins";
import type { LoadedFile } from "@sprag/policy";
import type { Answer } from "./steps.js";
import { addRunbookTools } from "./tools.js";
import { runbookOf } from "./workflows.js";

export interface ServeOptions {
  readonly store: string;
  readonly signingKey?: Parameters<typeof openFirewall>[0]["signingKey"];
  readonly secretKey?: string;
  /** The version that clients are told. */
  readonly version: string;
  /** For what cannot be answered, such as a line that is not JSON-RPC. */
  onError(error: Error): void;
}

/**
 * Offers a policy's steps as MCP tools on standard input and output, until the client leaves.
 *
 * @throws SpragError `invalid_policy` for steps that cannot be served, or what `openFirewall` throws.
 */
export async function serveRunbook(
  loaded: LoadedFile,
  { version, onError, ...ledger }: ServeOptions,
): Promise<void> {
  const runbook = runbookOf(loaded);
  // Loaded here, so that no other command waits for the SDK.
  const { McpServer } = await import("@modelcontextprotocol/server");
  const { serveStdio, StdioServerTransport } = await import("@modelcontextprotocol/server/stdio");
  const firewall = await openFirewall({ ...ledger, ...loaded });
  const running = new Set<Promise<Answer>>();

  await new Promise<void>((closed) => {
    class Transport extends StdioServerTransport {
      override close(): Promise<void> {
        return super.close().finally(closed);
      }
    }
    serveStdio(() => addRunbookTools(new McpServer({ name: "sprag", version }), firewall, runbook, running), {
      transport: new Transport(),
      onerror: onError,
    });
  });
  // A step that has been claimed must settle, or its trace would hold an unknown attempt.
  await Promise.allSettled(running);
  await firewall.close();
}
