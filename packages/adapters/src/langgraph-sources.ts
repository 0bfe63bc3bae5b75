import type { StructuredToolInterface, ToolRunnableConfig } from "@langchain/core/tools";
import { copyParsed, SpragError } from "@sprag/core";
import { type Firewall, readsBy, runRead, type SourceSpec } from "@sprag/firewall";
import type { Body } from "./langgraph.js";
import { messageIn } from "./langgraph-output.js";
import { drain, isStream } from "./spec.js";

/**
 * Wraps a LangChain tool that only reads, so that its results are a source for the policy's `origins` and `seen`. It
 * decides nothing. If a result cannot be recorded, the tool fails.
 *
 * @example
 * const node = new ToolNode([recordTool(firewall, orderTool, { context: { mission: ticketId } })]);
 *
 * @throws SpragError `invalid_argument`
 */
export function recordTool<Tool extends Pick<StructuredToolInterface, "name">>(
  firewall: Firewall,
  tool: Tool,
  spec: SourceSpec<ToolRunnableConfig> = {},
): Tool {
  const body = tool as unknown as Body & { readonly responseFormat?: string };
  if (typeof body?._call !== "function")
    throw new SpragError("invalid_argument", "recordTool needs a tool, as tool(fn, { … }) makes.");
  const readOf = readsBy(firewall, spec, tool.name);

  const _call: Body["_call"] = async (args, manager, config = {}) =>
    runRead(
      firewall,
      readOf([copyParsed(args), config.toolCall?.args], config),
      async () => {
        const output = await body._call(args, manager, config);
        return isStream(output)
          ? (await drain(output, (event) => manager?.handleToolEvent(event))).returned
          : output;
      },
      (output) => {
        // The model is never shown an artifact.
        const content = body.responseFormat === "content_and_artifact" ? Object(output)[0] : output;
        const message = messageIn(content, config.toolCall?.id);
        return message?.status === "error" ? {} : { result: message ? message.content : content };
      },
    );
  return Object.assign(Object.create(Object.getPrototypeOf(tool)), tool, { _call });
}
