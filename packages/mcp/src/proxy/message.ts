import { isObject } from "@sprag/core";
import { membersOf, stringify } from "./json-text.js";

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
export const METHOD_NOT_FOUND = -32601;
export const INVALID_PARAMS = -32602;
export const INTERNAL_ERROR = -32603;
export const HEADER_MISMATCH = -32020;
export const MISSING_CAPABILITY = -32021;
export const UNSUPPORTED_VERSION = -32022;
export const URL_ELICITATION_REQUIRED = -32042;

export const INITIALIZED = "notifications/initialized";
export const CANCELLED = "notifications/cancelled";
export const PROGRESS = "notifications/progress";

/** The prefix of the `_meta` keys that carry, from revision 2026-07-28 on, what a handshake did before. */
export const ENVELOPE = "io.modelcontextprotocol/";
export const CAPABILITIES = `${ENVELOPE}clientCapabilities`;
const ENVELOPE_KEYS = [`${ENVELOPE}protocolVersion`, `${ENVELOPE}clientInfo`, CAPABILITIES];

export const packetOf = (message: Message): Packet => ({ message, text: JSON.stringify(message) });

/** A message that holds pieces of a server's, as `JsonText`. */
export function compose(members: Fields): Packet {
  const text = stringify({ jsonrpc: "2.0", ...members });
  return { message: JSON.parse(text), text };
}

/** A server's message, with some members of its `result` or its `params` replaced. */
export function amended(packet: Packet, part: "result" | "params", changes: Fields): Packet {
  const members = membersOf(packet);
  return compose({ ...members, [part]: { ...membersOf(members[part]), ...changes } });
}

/** An id that no client or server has chosen. */
export const ownId = () => `sprag-${crypto.randomUUID()}`;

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

/** The params that let a request of the proxy's own pass for one of this client's. */
export function envelopeOf({ params }: Message): Fields {
  const envelope = Object.entries(metaOf(params)).filter(([key]) => ENVELOPE_KEYS.includes(key));
  return envelope.length > 0 ? { _meta: Object.fromEntries(envelope) } : {};
}

export function errorReply(id: Id | null, code: number, message: string): Packet {
  return packetOf({ jsonrpc: "2.0", id, error: { code, message } });
}

export function cancellation(requestId: Id, params?: Fields): Packet {
  return packetOf({ jsonrpc: "2.0", method: CANCELLED, params: { ...params, requestId } });
}
