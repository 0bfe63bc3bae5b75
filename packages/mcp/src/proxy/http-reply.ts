import type { ServerResponse } from "node:http";
import type { Packet } from "./message.js";

/** Clients and gateways drop a connection that stays silent. */
export const KEEP_ALIVE_MS = 15_000;

export function sendJson(response: ServerResponse, status: number, { text }: Packet): void {
  response.writeHead(status, { "content-type": "application/json" }).end(text);
}

export function openEvents(response: ServerResponse): void {
  if (response.headersSent || response.destroyed) return;
  response
    .writeHead(200, {
      "content-type": "text/event-stream",
      "cache-control": "no-cache",
      "x-accel-buffering": "no",
    })
    .flushHeaders();
  const timer = setInterval(() => response.writableEnded || response.write(":\n\n"), KEEP_ALIVE_MS).unref();
  response.on("close", () => clearInterval(timer));
}

export function writeEvent(response: ServerResponse, text: string, id?: string): void {
  if (response.writableEnded || response.destroyed) return;
  openEvents(response);
  response.write(`event: message\n${id === undefined ? "" : `id: ${id}\n`}data: ${text}\n\n`);
}
