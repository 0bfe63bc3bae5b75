import type { ServerResponse } from "node:http";
import type { Packet } from "./message.js";

const KEEP_ALIVE_MS = 15_000;

export function sendJson(response: ServerResponse, status: number, { text }: Packet): void {
  response.writeHead(status, { "content-type": "application/json" }).end(text);
}

export function openEvents(response: ServerResponse): void {
  if (response.headersSent) return;
  response
    .writeHead(200, { "content-type": "text/event-stream", "cache-control": "no-cache" })
    .flushHeaders();
  // Clients and gateways drop a stream that stays silent.
  const timer = setInterval(() => response.writableEnded || response.write(":\n\n"), KEEP_ALIVE_MS).unref();
  response.on("close", () => clearInterval(timer));
}

/** Sends one event. A response is the last of its stream. */
export function sendEvent(response: ServerResponse, { message, text }: Packet): void {
  if (response.writableEnded || response.destroyed) return;
  openEvents(response);
  response.write(`event: message\ndata: ${text}\n\n`);
  if (message.method === undefined) response.end();
}
