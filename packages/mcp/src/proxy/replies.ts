// What each way in which a server can reply says about the tool.
import { type Classification, clip, isObject, NotApplied } from "@sprag/core";
import type { Reply } from "@sprag/firewall";
import { type JsonText, membersOf } from "./json-text.js";
import { withExactNumbers } from "./long-numbers.js";
import {
  type Fields,
  HEADER_MISMATCH,
  INVALID_REQUEST,
  METHOD_NOT_FOUND,
  MISSING_CAPABILITY,
  PARSE_ERROR,
  type Packet,
  UNSUPPORTED_VERSION,
  URL_ELICITATION_REQUIRED,
} from "./message.js";

/** A JSON-RPC error that the tool may have caused. It has ended, and may have done something first. */
export class ServerError extends Error {
  constructor(readonly response: Packet) {
    super(textOf(response));
  }
}

/** The server or its transport turned the request away, so the tool did not run. */
export class Refusal extends NotApplied {
  constructor(readonly response: Packet) {
    super(textOf(response));
  }
}

/** The tool stopped between two rounds of input. It is doing nothing now, but may have acted on an earlier answer. */
export class Unfinished extends Error {}

/**
 * The errors that say that a request was not taken up. "Invalid params" is not one: the official SDKs also give it
 * for the invalid result of a tool that has run.
 */
const REFUSING_CODES: readonly unknown[] = [
  PARSE_ERROR,
  INVALID_REQUEST,
  METHOD_NOT_FOUND,
  HEADER_MISMATCH,
  MISSING_CAPABILITY,
  UNSUPPORTED_VERSION,
];

/** `hasStarted` says that the tool may have been seen at work, so that an error can be one that it passed on. */
export function isRefusal({ message: { error } }: Packet, hasStarted: boolean): boolean {
  return error?.code === URL_ELICITATION_REQUIRED || (!hasStarted && REFUSING_CODES.includes(error?.code));
}

/**
 * Whether an HTTP status says that the request was not taken up. A gateway's timeout or other 5xx leaves open whether
 * the server is still at work, and 303 follows a request that was carried out.
 */
export function isRefusingStatus(status: number): boolean {
  if (status >= 500) return [501, 505, 511].includes(status);
  return status >= 300 && ![303, 408, 499].includes(status);
}

/** @throws ServerError, or a plain error for a response that has neither a result nor an error. */
export function resultOf(response: Packet): Fields {
  const { result, error } = response.message;
  if (isObject(error)) throw new ServerError(response);
  if (!isObject(result)) throw new Error("The server's response has no result.");
  return /\d{16}/.test(response.text)
    ? withExactNumbers(result, membersOf(response).result as JsonText)
    : result;
}

/** A result of a kind that the proxy does not know may mean that the work goes on. */
export const isComplete = ({ resultType = "complete" }: Fields) => resultType === "complete";

/** Only the tool's own word is for a mapping to read. A cancellation or a lost connection proves nothing. */
export const isAnswer = (reply: Reply) => !("error" in reply) || reply.error instanceof ServerError;

/** What a reply means where the tool's mapping does not say. */
export function usualMeaning({ result, error }: Reply): Classification | undefined {
  if (!isObject(result))
    return error instanceof ServerError || error instanceof Unfinished ? "ended" : undefined;
  if (!isComplete(result)) return "error";
  return result.isError === true ? "ended" : "ok";
}

function textOf({ message: { error } }: Packet): string {
  return typeof error?.message === "string"
    ? clip(error.message)
    : "The server gave an error with no message.";
}
