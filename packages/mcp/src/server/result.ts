import { type Classification, isObject, type Outcome, toToolResult } from "@sprag/core";
import type { Reply } from "@sprag/firewall";

/** A tool result that Sprag wrote. It is a type, not an interface, so that it fits the SDKs' open records. */
export type SpragResult = {
  content: { type: "text"; text: string }[];
  isError: true;
  _meta: Record<string, unknown>;
};

/** The key in a result's `_meta` for what a client's code may want, and a model need not read. */
const OUTCOME_KEY = "sprag/outcome";

/** A result with `isError`, or one that asks for more input, is the end of this attempt and no success. */
export function classifyMcpReply({ result }: Reply): Classification | undefined {
  if (!isObject(result)) return undefined;
  return result.isError === true || (result.resultType ?? "complete") !== "complete" ? "ended" : undefined;
}

/**
 * An outcome as the result of `tools/call`. A tool's own result is passed on only if it was a success that no
 * read has contradicted. All else has `isError`, which is also the only kind of result that both SDKs let
 * through without the `structuredContent` of the tool's output schema.
 */
export function toMcpResult<Result>(outcome: Outcome<Result>): Result | SpragResult {
  const { status } = outcome;
  const proof = "receipt" in outcome && { replayed: outcome.replayed, receipt: outcome.receipt };
  const meta = { [OUTCOME_KEY]: { status, ...proof } };
  const text = (told: Outcome) => ({ type: "text" as const, text: JSON.stringify(toToolResult(told)) });

  if (
    (status !== "verified" && status !== "unverified") ||
    outcome.reply !== "ok" ||
    !isObject(outcome.result)
  )
    return { content: [text(outcome)], isError: true, _meta: meta };

  const { content, _meta } = outcome.result;
  // Without the notice, a model would count a replay as a second action.
  const notice = outcome.replayed && {
    content: [...(Array.isArray(content) ? content : []), text({ ...outcome, result: undefined })],
  };
  return { ...outcome.result, ...notice, _meta: { ...Object(_meta), ...meta } };
}
