import { isObject } from "@sprag/core";

export type Id = string | number;
export type Fields = Readonly<Record<string, unknown>>;

/** Any JSON-RPC message: a request, a notification or a response. */
export interface Message {
  readonly jsonrpc: "2.0";
  readonly id?: Id | null;
  readonly method?: string;
  readonly params?: Fields;
  readonly result?: Fields;
  readonly error?: Fields;
}

export interface Request extends Message {
  readonly id: Id;
  readonly method: string;
}

/** A message with the one line of JSON that stands for it. */
export interface Packet {
  readonly message: Message;
  readonly text: string;
}

export const PARSE_ERROR = -32700;
export const INVALID_REQUEST = -32600;
export const INVALID_PARAMS = -32602;
export const INTERNAL_ERROR = -32603;

export const CANCELLED = "notifications/cancelled";
export const PROGRESS = "notifications/progress";

/** The prefix of the `_meta` keys that carry, from revision 2026-07-28 on, what a handshake did before. */
export const ENVELOPE = "io.modelcontextprotocol/";

export const packetOf = (message: Message): Packet => ({ message, text: JSON.stringify(message) });

export const isId = (value: unknown): value is Id => typeof value === "string" || Number.isSafeInteger(value);

export const isRequest = (message: Message): message is Request =>
  message.method !== undefined && message.id !== undefined;

export function metaOf(fields: Fields | undefined): Fields {
  return isObject(fields?._meta) ? fields._meta : {};
}

/** The revision that a message names for itself. Those of the revisions with a handshake name none. */
export function revisionOf({ params }: Message): string | undefined {
  const revision = metaOf(params)[`${ENVELOPE}protocolVersion`];
  return typeof revision === "string" ? revision : undefined;
}

export function errorReply(id: Id | null, code: number, message: string): Packet {
  return packetOf({ jsonrpc: "2.0", id, error: { code, message } });
}

export function cancellation(requestId: Id, params?: Fields): Packet {
  return packetOf({ jsonrpc: "2.0", method: CANCELLED, params: { ...params, requestId } });
}
