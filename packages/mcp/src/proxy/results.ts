import { clip, errorText, isObject, type Outcome } from "@sprag/core";
import { toMcpResult } from "../server/result.js";
import {
  errorReply,
  type Fields,
  INTERNAL_ERROR,
  type Message,
  metaOf,
  type Packet,
  type Request,
  revisionOf,
} from "./message.js";

/** A JSON-RPC error from the server. */
export class ServerError extends Error {
  constructor(readonly error: Fields) {
    super(clip(String(error.message)));
  }
}

/** The server asked for input and never got it. It is doing nothing now, but may have done something first. */
export class Unfinished extends Error {}

/** @throws ServerError, or a plain error for a response that has neither a result nor an error. */
export function resultOf({ result, error }: Message): Fields {
  if (isObject(error)) throw new ServerError(error);
  if (!isObject(result)) throw new Error("The server's response has no result.");
  return result;
}

/** Any other kind of result, such as a task, means that the work goes on. */
export const isComplete = ({ resultType = "complete" }: Fields) => resultType === "complete";

/** What the client is told of a governed call: the server's own result, unless that would mislead. */
export function replyTo(request: Request, outcome: Outcome): Message {
  const told = toMcpResult(outcome) as Fields;
  const own =
    "receipt" in outcome && isObject(outcome.result) && isPlainError(outcome) ? outcome.result : told;
  // A replayed result may have been stored for a client of the other generation.
  const resultType = revisionOf(request) && "complete";
  return {
    jsonrpc: "2.0",
    id: request.id,
    result: { ...own, resultType, _meta: { ...metaOf(own), ...metaOf(told) } },
  };
}

/** Whether the server's error says all that there is to say. */
export function isPlainError(outcome: Outcome): boolean {
  if (!("receipt" in outcome) || outcome.replayed) return false;
  return outcome.status === "failed" || (outcome.status === "unverified" && outcome.reply === "ended");
}

/** The reply when the firewall itself has failed. The cause is for the person who runs the proxy, and not for the model. */
export function notGoverned(
  { id }: Request,
  tool: string,
  error: unknown,
  log: (line: string) => void,
): Packet {
  log(`A call to ${tool} could not be governed: ${errorText(error)}`);
  const state = Object(error).mayHaveApplied ? "It may have happened." : "Nothing ran.";
  return errorReply(
    id,
    INTERNAL_ERROR,
    `The firewall could not govern this call, and its log says why. ${state}`,
  );
}
