// What a client is told of a call that the firewall has decided.
import { errorText, isObject, type Outcome, toToolResult } from "@sprag/core";
import { toMcpResult } from "../server/result.js";
import { membersOf } from "./json-text.js";
import { withNumbersRestored } from "./long-numbers.js";
import {
  compose,
  errorReply,
  type Fields,
  INTERNAL_ERROR,
  metaOf,
  type Packet,
  type Request,
  revisionOf,
} from "./message.js";

/** The code for a resource that the firewall withholds. JSON-RPC leaves positive codes to applications. */
const FORBIDDEN = 403;

/** What the server said in this very call. `result` is what the firewall was given for it. */
export interface Heard {
  readonly response: Packet;
  readonly result?: Fields;
}

/** The reply to a tool call: the server's own result or error, to the digit, unless that would mislead. */
export function replyTo(request: Request, outcome: Outcome, heard?: Heard): Packet {
  const { id } = request;
  if (heard && isObject(heard.response.message.error) && isPlainError(outcome))
    return compose({ id, error: membersOf(heard.response).error });

  const settled = "receipt" in outcome && isObject(outcome.result) ? outcome : undefined;
  const told = toMcpResult(outcome) as Fields;
  // A replayed result may have been stored for a client of the other generation.
  const resultType = revisionOf(request) && "complete";
  if (!settled || (told.isError === true && !isPlainError(outcome)))
    return compose({ id, result: { ...told, resultType } });

  const { "sprag/outcome": proof } = metaOf(told);
  // The firewall gives back the same object, unless it is a replay or may hold a secret.
  if (heard && settled.result === heard.result) {
    const own = membersOf(membersOf(heard.response).result);
    const _meta = { ...membersOf(own._meta), "sprag/outcome": proof };
    return compose({ id, result: { ...own, resultType, _meta } });
  }
  const stored = withNumbersRestored(told.isError === true ? (settled.result as Fields) : told);
  return compose({
    id,
    result: { ...stored, resultType, _meta: { ...metaOf(stored), "sprag/outcome": proof } },
  });
}

/** The reply to a `resources/read` that was not let through. Its result has no way to say so. */
export function withheld({ id }: Request, outcome: Outcome): Packet {
  const data = toToolResult(outcome);
  return compose({ id, error: { code: FORBIDDEN, message: data.message, data } });
}

/** Whether the server's error says all that there is to say. */
function isPlainError(outcome: Outcome): boolean {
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
