import { isUtf8 } from "node:buffer";
import { ambiguitiesIn, clip, isObject } from "@sprag/core";
import {
  errorReply,
  type Fields,
  INVALID_PARAMS,
  INVALID_REQUEST,
  isId,
  type Message,
  PARSE_ERROR,
  type Packet,
} from "./message.js";
import { Outline } from "./outline.js";

export const MAX_CLIENT_BYTES = 8 * 1024 * 1024;

export const tooLong = ({ requestId }: Outline): Packet =>
  errorReply(
    requestId,
    INVALID_REQUEST,
    "The message passes the limit of 8 MiB, and was not forwarded. Send less at once.",
  );

/** The methods that the firewall judges, with the params that it reads. The first is a string. */
const JUDGED = new Map([
  ["tools/call", ["name", "arguments"]],
  ["resources/read", ["uri"]],
]);

const CALL_KEYS = ["jsonrpc", "id", "method", "params"];
const RESPONSE_KEYS = ["jsonrpc", "id", "result", "error"];

/** A client's message, serialized again so that the server reads the value that was checked; or its refusal. */
export function inspect(bytes: Buffer): Packet | { readonly refusal: Packet } {
  const refuse = (code: number, problem: string) => ({
    refusal: errorReply(new Outline([bytes]).requestId, code, `The message ${problem} It was not forwarded.`),
  });
  if (!isUtf8(bytes)) return refuse(PARSE_ERROR, "is not valid UTF-8.");
  const given = bytes.toString();
  let value: unknown;
  let text: string;
  try {
    value = JSON.parse(given);
    text = JSON.stringify(value);
  } catch (error) {
    return refuse(PARSE_ERROR, error instanceof RangeError ? "is nested too deeply." : "is not JSON.");
  }
  if (Array.isArray(value)) return refuse(INVALID_REQUEST, "is a batch. Send one message at a time.");
  if (!isObject(value)) return refuse(INVALID_REQUEST, "is not an object.");

  // A text that serializes to itself has lost nothing, which spares most messages the scan.
  const flaw = (text === given ? undefined : flawOfText(given)) ?? flawOfShape(value);
  if (flaw) return refuse(INVALID_REQUEST, flaw);
  const message = value as unknown as Message;
  const misfit = flawOfParams(message);
  return misfit ? refuse(INVALID_PARAMS, misfit) : { message, text };
}

function flawOfText(text: string): string | undefined {
  const [first] = ambiguitiesIn(text);
  if (first?.kind === "key")
    return `has the key ${JSON.stringify(clip(first.text, 100))} twice. Give it once.`;
  return first && `has the number ${clip(first.text, 100)}, which would be rounded. Send it as a string.`;
}

function flawOfShape(value: Fields): string | undefined {
  const { jsonrpc, id, method, params } = value;
  if (jsonrpc !== "2.0") return 'needs "jsonrpc": "2.0".';
  const known = method === undefined ? RESPONSE_KEYS : CALL_KEYS;
  const stray = Object.keys(value).find((key) => !known.includes(key));
  if (stray !== undefined)
    return `has the key ${JSON.stringify(clip(stray, 100))}, which does not belong in it.`;
  if (method === undefined)
    return "result" in value === "error" in value ? "needs a method, a result or an error." : undefined;
  if (typeof method !== "string") return "needs its method to be a string.";
  if (id !== undefined && !isId(id)) return "needs its id to be a string or a whole number.";
  if (params !== undefined && !isObject(params)) return "needs its params to be an object.";
  if (JUDGED.has(method)) return id === undefined ? `is a ${method} with no id. Give it one.` : undefined;
  const meant = [...JUDGED.keys()].find((name) => folded(name) === folded(method));
  return meant && `must spell its method "${meant}".`;
}

function flawOfParams({ method = "", params = {} }: Message): string | undefined {
  const keys = JUDGED.get(method) ?? [];
  const [first, second] = keys;
  if (first === undefined) return undefined;
  if (typeof params[first] !== "string") return `needs ${first} to be a string.`;
  if (second && params[second] !== undefined && !isObject(params[second]))
    return `needs ${second} to be an object.`;
  const twin = Object.keys(params).find(
    (key) => !keys.includes(key) && keys.some((name) => folded(name) === folded(key)),
  );
  return twin === undefined ? undefined : `must spell ${JSON.stringify(clip(twin, 100))} in lower case.`;
}

/** Some servers match names without regard to case, and would run a call that the proxy had not seen as one. */
const folded = (name: string) => name.trim().toUpperCase();
