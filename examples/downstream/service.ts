// What the two services share: their keys, and a bridge from node:http to the standard Request.
// A framework such as Hono has that bridge built in.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { Readable } from "node:stream";
import type { Jwks } from "@sprag/receipts";

export const keys: Jwks = JSON.parse(readFileSync(process.argv[2] ?? "keys.json", "utf8"));

/** Listens on loopback, prints its address, and stops when its standard input closes. */
export function serve(handle: (request: Request) => Response | Promise<Response>): void {
  const server = createServer(async (incoming, outgoing) => {
    try {
      const { method, headers, url } = incoming;
      const body = method === "POST" ? (Readable.toWeb(incoming) as ReadableStream) : null;
      const init = { method, headers: headers as Record<string, string>, body, duplex: "half" } as const;
      const response = await handle(new Request(`http://127.0.0.1${url}`, init));
      outgoing.writeHead(response.status, Object.fromEntries(response.headers)).end(await response.text());
    } catch (error) {
      console.error(error);
      outgoing.writeHead(500).end();
    }
  });
  server.listen(0, "127.0.0.1", () =>
    console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}`),
  );
  process.stdin.resume().on("end", () => process.exit());
}
