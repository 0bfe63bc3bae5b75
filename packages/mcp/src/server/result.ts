import {
  type Classification,
  captureJson,
  isErrorResult,
  isObject,
  isSuccess,
  type Outcome,
  toToolResult,
  usableBlock,
} from "@sprag/core";
import type { Reply } from "@sprag/firewall";

/** A tool result that Sprag wrote. It is a type, not an interface, so that it fits the SDKs' open records. */
export type SpragResult = {
  content: { type: "text"; text: string }[];
  isError: true;
  _meta: Record<string, unknown>;
};

/** The key in a result's `_meta` for what a client's code may want, and a model need not read. */
const OUTCOME_KEY = "sprag/outcome";

/** The error by which a handler sends its user to a URL, before it will act. The client then makes the call again. */
const URL_ELICITATION_REQUIRED = -32042;

/**
 * Whether a handler wants input first, and will be started afresh with it. One that gives a `requestState` means to
 * go on from there, so it may have done part of its work.
 */
export function asksFirst({ result, error }: Reply): boolean {
  if (error instanceof Error) return Object(error).code === URL_ELICITATION_REQUIRED;
  return isObject(result) && result.resultType === "input_required" && result.requestState === undefined;
}

/**
 * What a handler's reply means, where that is not the usual. A result with `isError` has ended, a task may still land,
 * and a handler that asks for input first has done nothing.
 */
export function classifyMcpReply(reply: Reply): Classification | undefined {
  if (asksFirst(reply)) return "not_applied";
  const { result } = reply;
  if (!isObject(result)) return undefined;
  const { resultType = "complete", task } = result;
  if (isErrorResult(result) || resultType === "input_required") return "ended";
  return resultType !== "complete" || (isObject(task) && "taskId" in task) ? "error" : undefined;
}

/**
 * An outcome as the result of `tools/call`. A tool's own result is passed on only if it was a success that no
 * read has contradicted. All else has `isError`, which is also the only kind of result that both SDKs let
 * through without the `structuredContent` of the tool's output schema.
 */
export function toMcpResult<Result>(outcome: Outcome<Result>): Result | SpragResult {
  const told = toToolResult(outcome);
  const proof = "receipt" in outcome && { replayed: outcome.replayed, receipt: outcome.receipt };
  const meta = { [OUTCOME_KEY]: { status: outcome.status, ...proof } };
  const text = (value: object) => ({ type: "text" as const, text: JSON.stringify(value) });
  if (!("receipt" in outcome) || !isObject(outcome.result))
    return { content: [text(told)], isError: true, _meta: meta };

  // `_meta` is for the client's code, so it never goes into the text that the model reads.
  const { content, _meta: ownMeta, ...fields } = outcome.result;
  const blocks: unknown[] = Array.isArray(content) ? content.map(usableBlock) : [];
  const _meta = { ...Object(ownMeta), ...meta };
  if (isSuccess(told) && outcome.reply === "ok" && !told.isError) {
    // Without the notice, a model would count a replay as a second action.
    const notice = outcome.replayed && { content: [...blocks, text({ ...told, result: undefined })] };
    return { ...outcome.result, ...notice, _meta };
  }
  // Plain text is quoted inside Sprag's own. An image, or text that is marked for the user alone, stays a block.
  const isPlainText = (block: unknown) => isObject(block) && block.type === "text" && !block.annotations;
  const result = captureJson({ content: blocks.filter(isPlainText), ...fields });
  const kept = blocks.filter((block) => !isPlainText(block)) as SpragResult["content"];
  return { content: [...kept, text({ ...told, result })], isError: true, _meta };
}
