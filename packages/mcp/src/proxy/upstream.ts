import { clip, isObject } from "@sprag/core";
import type { Id, Message, Packet } from "./message.js";

export const MAX_SERVER_BYTES = 64 * 1024 * 1024;
export const SERVER_TOO_LONG = "The server sent a message that passes the limit of 64 MiB.";

/** Why a connection to a server is over. */
export interface End {
  readonly text: string;
  /** What the proxy should exit with. */
  readonly code: number;
}

export interface UpstreamEvents {
  /** `related` is the request on whose stream the message came, where the transport has streams. */
  receive(packet: Packet, related?: Id): void;
  /** No reply will come to this request or, with no id, to any now in flight. `NotApplied` says it was never taken. */
  lose(error: Error, id?: Id): void;
  /** The server has closed this request's connection, and will be polled for the rest. */
  pause(id: Id): void;
  end(end: End): void;
  log(line: string): void;
}

/** One connection to the server behind the proxy. */
export interface Upstream {
  send(packet: Packet): void;
  /** Leads to `end`, within a bounded time. */
  close(): void;
}

export type Connect = (events: UpstreamEvents) => Upstream;

/** Passes on what a server wrote if it is a message. Anything else goes to the log, and never to the client. */
export function receiveText(events: UpstreamEvents, given: string): void {
  const text = given.trim();
  if (text === "") return;
  const message = messageIn(text);
  // JSON has line breaks only between its tokens.
  if (message) events.receive({ message, text: text.replace(/[\r\n]/g, " ") });
  else events.log(`The server wrote something that is not a JSON-RPC message: ${clip(text, 500)}`);
}

export function messageIn(text: string): Message | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isObject(value) && value.jsonrpc === "2.0" ? (value as unknown as Message) : undefined;
  } catch {
    return undefined;
  }
}
