import { captureJson } from "./capture.js";
import { SpragError } from "./errors.js";
import type { Json } from "./json.js";
import type { BlockedOutcome, Difference, Next, Outcome, SettledOutcome, SettledStatus } from "./outcome.js";
import { mapDeep } from "./parsed-arguments.js";
import type { Reason, ReasonCode } from "./reason.js";

/** An outcome as a model should read it. It holds no digest and no receipt. */
export interface ToolResult {
  readonly status: Outcome["status"];
  /** What happened, and what to do next. */
  readonly message: string;
  readonly result?: Json;
  /** The text of what the tool threw. */
  readonly error?: string;
  /** The tool finished, and said that it had not succeeded. */
  readonly isError?: true;
  readonly replayed?: boolean;
  readonly differences?: readonly Difference[];
  /** For `pending`: what an owner will know the request by. */
  readonly request_id?: string;
  /** `"precondition"`, `"denial"`, the name of a rule, limit or breaker, or else the reason's code. */
  readonly blocked_by?: string;
  readonly missing_state?: string;
  readonly established_by_steps?: readonly string[];
  readonly plan?: readonly string[];
  readonly attempts?: number;
  readonly next?: Next;
  /** With `call_with`: what an owner has approved instead. */
  readonly suggested?: Json;
}

const SETTLED: Readonly<Record<SettledStatus, string>> = {
  verified: "Done. An independent read confirms it.",
  unverified: "It was carried out, but no independent read confirms it. Do not repeat it.",
  mismatch:
    "The tool finished, but the target is not in the expected state. Do not report success or repeat it. Tell the user what differs.",
  failed: "It did not happen. You may correct the call and try again.",
  unknown:
    "It may or may not have happened. Do not try it another way. Tell the user that it needs checking.",
};

const ENDED = "The tool ended with an error, and may have changed something first. Do not report success.";

/** It must hold both where the model makes an approved call and where a worker does. */
const WAITS =
  "Tell the user that it waits. Once it is approved, the call may be made for you. Unless you are told how it ended, make exactly the same call again when it has been answered.";

const sentenceOf = ({ message }: Reason) => (/[.!?]$/.test(message) ? message : `${message}.`);

const ADVICE: Readonly<Record<Next, string>> = {
  run_established_by_steps: "Run the steps in plan, in order, and then make this call again.",
  retry_later: "Make the same call again later.",
  call_with: "If that will do, make the call again with exactly the values in suggested.",
  look_up:
    "Do not guess a value, or take it from anywhere else. Look it up in one of those sources, or ask the user for it.",
  stop_and_ask: "Do not retry it, reword it or use another tool for it. Stop, and ask the user how to go on.",
};

const ADVICE_BY_CODE: Readonly<Partial<Record<ReasonCode, string>>> = {
  invalid_effect: "Correct the arguments if you can. Otherwise stop, and ask the user.",
  declined: "Do not ask for the same thing again. You may propose something else.",
};

/**
 * The JSON to give a model as its tool's result.
 *
 * @example
 * return JSON.stringify(toToolResult(await refundOrder(args, { mission })));
 */
export function toToolResult(outcome: Outcome): ToolResult {
  if (typeof outcome?.status !== "string")
    throw new SpragError("invalid_argument", "toToolResult needs an outcome. Await the tool's call first.");
  const { status } = outcome;
  if (status === "blocked") return blockedResult(outcome);
  if (status === "in_progress") {
    return {
      status,
      message: `Another worker is acting on this, so nothing new ran. ${ADVICE.retry_later}`,
      next: "retry_later",
    };
  }
  if (status === "pending") {
    const { id, reasons } = outcome.request;
    const declined = reasons.filter(({ code }) => code === "declined").map(sentenceOf);
    const message = [
      "Nothing has run yet.",
      ...declined,
      `An owner must approve request ${id} first.`,
      WAITS,
    ].join(" ");
    return { status, message, request_id: id, next: "retry_later" };
  }
  return settledResult(outcome);
}

function settledResult({ status, replayed, reply, result, error, differences }: SettledOutcome): ToolResult {
  const earlier = replayed ? "This call had been made before, and did not run again. " : "";
  const ended = reply === "ended" || (reply === "ok" && isErrorResult(result));
  const despite =
    status === "verified" && (ended || error !== undefined)
      ? " The change was made although the tool gave an error."
      : "";
  const summary = ended && (status === "mismatch" || status === "unverified") ? ENDED : SETTLED[status];
  return {
    status,
    message: `${earlier}${summary}${despite}`,
    replayed,
    ...(ended && { isError: true }),
    ...(result !== undefined && { result: captureJson(result) }),
    ...(error !== undefined && { error }),
    ...(differences && { differences }),
  };
}

/**
 * Whether a tool's result says that it is an error, in MCP's way, which tools of every framework pass on. OpenAI
 * Agents puts the mark on the list of content.
 */
export function isErrorResult(result: unknown): boolean {
  return Object(result).isError === true;
}

/** Whether the model is told that its call was carried out. */
export function isSuccess({ status, isError }: Pick<ToolResult, "status" | "isError">): boolean {
  return status === "verified" || (status === "unverified" && !isError);
}

/**
 * A block of content from a stored result, or a text in its place if the ledger could not keep its data. A client or
 * a model's provider refuses the whole message for one image that is not an image.
 */
export function usableBlock<Block>(block: Block): Block | { type: "text"; text: string } {
  let isCut = false;
  mapDeep(block, (value) => {
    // The ledger's note is a whole field, or the data of a data URL.
    isCut ||= typeof value === "string" && (value === "[too large]" || value.endsWith(",[too large]"));
    return value;
  });
  return isCut ? { type: "text", text: "A part of the result was too large to keep." } : block;
}

function blockedResult({ reasons, attempts, next, suggested }: BlockedOutcome): ToolResult {
  const [{ code = "rule", name, established_by_steps, plan, remaining = 0, custom } = {}] = reasons;
  const blocked_by = code === "precondition" ? code : code === "denied" ? "denial" : (name ?? code);
  const smaller =
    code === "limit" && remaining > 0 ? `A call that needs at most ${remaining} would fit now.` : undefined;
  const later = next === "retry_later" ? ADVICE[next] : "Ask the user whether less will do.";
  const advice = ADVICE_BY_CODE[code] ?? (smaller ? `${smaller} ${later}` : ADVICE[next]);
  const why = [...new Set(reasons.map(sentenceOf))].join(" ");
  const blocked = { status: "blocked", message: `Blocked, and nothing ran. ${why}`, blocked_by } as const;
  if (custom) return { ...blocked, attempts, ...(code === "limit" && { next }) };
  return {
    ...blocked,
    message: `${blocked.message} ${advice}`,
    ...(code === "precondition" && { missing_state: name, established_by_steps, plan }),
    attempts,
    next,
    ...(suggested !== undefined && { suggested }),
  };
}
