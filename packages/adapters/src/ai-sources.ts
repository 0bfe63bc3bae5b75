import { copyParsed, SpragError } from "@sprag/core";
import { type Firewall, finishRead, type Reply, readsBy, runRead, type SourceSpec } from "@sprag/firewall";
import type { Tool } from "ai";
import { type OptionsOf, showsAsError } from "./ai.js";
import { isStream } from "./spec.js";

/**
 * Wraps an AI SDK tool that only reads, so that its results are a source for the policy's `origins` and `seen`. It
 * decides nothing. If a result cannot be recorded, the model gets an error in its place.
 *
 * @example
 * const tools = { get_order: recordTool(firewall, orderTool, { tool: "get_order", context: { mission: chatId } }) };
 *
 * @throws SpragError `invalid_argument` for a tool with no `execute`, or a spec with no `tool`.
 */
export function recordTool<Own extends Tool>(
  firewall: Firewall,
  tool: Own,
  spec: SourceSpec<NoInfer<OptionsOf<Own>>> & { readonly tool: string },
): Own {
  const readOf = readsBy(firewall, spec);
  const { execute } = tool as Tool;
  if (!execute)
    throw new SpragError(
      "invalid_argument",
      "recordTool needs a tool with execute. For one that a client or provider runs, call firewall.saw.",
    );

  const recorded: Tool["execute"] = (input, options) => {
    const read = readOf(copyParsed(input), options);
    const replyOf = async (output: unknown): Promise<Reply> =>
      (await showsAsError(tool, { toolCallId: options.toolCallId, input, output })) ? {} : { result: output };
    // The model is given the last value, once the stream has ended.
    async function* streamed(outputs: AsyncIterable<unknown>) {
      let reply: Reply = {};
      try {
        let last: unknown;
        for await (last of outputs) yield last;
        reply = await replyOf(last);
      } finally {
        await finishRead(firewall, read, reply);
      }
    }
    // The SDK must know at once whether a tool streams.
    let output: unknown;
    try {
      output = execute.call(tool, input, options);
    } catch (error) {
      output = Promise.reject(error);
    }
    return isStream(output) ? streamed(output) : runRead(firewall, read, () => output, replyOf);
  };
  return { ...tool, execute: recorded };
}
