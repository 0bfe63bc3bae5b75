import type { CallbackManagerForToolRun } from "@langchain/core/callbacks/manager";
import { isDirectToolOutput } from "@langchain/core/messages/tool";
import type { StructuredTool, ToolRunnableConfig } from "@langchain/core/tools";
import { interrupt } from "@langchain/langgraph";
import { type ApprovalRequest, isObject, SpragError, toToolResult } from "@sprag/core";
import type { Firewall, Owner } from "@sprag/firewall";
import { type AdapterSpec, type Answer, callOf, checkSpec, passAnswer, runTool } from "./spec.js";

/** The value of the interrupt that a waiting call raises. It is for the host and the owner, not for the model. */
export interface ApprovalInterrupt {
  readonly status: "pending";
  readonly request: ApprovalRequest;
}

/** The method that a tool runs once its input is parsed. Wrapping it keeps the tool's class, schema and callbacks. */
interface Body {
  _call(args: unknown, manager?: CallbackManagerForToolRun, config?: ToolRunnableConfig): unknown;
}

/**
 * Puts a LangChain tool behind the firewall. A call that waits for an owner calls `interrupt()`, so the graph needs a
 * checkpointer. The model is given the JSON of `toToolResult`.
 *
 * @example
 * const node = new ToolNode([governTool(firewall, refundTool, { effect: refund, context: { mission: ticketId } })]);
 */
export function governTool<
  Schema,
  Args,
  Input,
  Output,
  Tool extends StructuredTool<Schema, Args, Input, Output>,
>(
  firewall: Firewall,
  tool: Tool & StructuredTool<Schema, Args, Input, Output>,
  spec: AdapterSpec<NoInfer<Args>, ToolRunnableConfig>,
): Tool {
  checkSpec(spec);
  const body = tool as unknown as Body;
  if (typeof body?._call !== "function")
    throw new SpragError("invalid_argument", "governTool needs a tool, as tool(fn, { … }) makes.");
  const hasArtifact = tool.responseFormat === "content_and_artifact";

  const _call: Body["_call"] = async (args, manager, config = {}) => {
    const place = `${config.configurable?.thread_id}/${config.metadata?.langgraph_step}`;
    const call = callOf(firewall, spec, {
      name: tool.name,
      args,
      host: config,
      callId: config.toolCall?.id,
      place,
      signal: config.signal,
    });
    for (;;) {
      let artifact: unknown;
      const outcome = await runTool(firewall, call, async ({ signal }) => {
        const result = await body._call(call.args, manager, { ...config, signal });
        if (!hasArtifact || !Array.isArray(result)) return result;
        artifact = result[1];
        return result[0];
      });
      if (outcome.status === "pending") {
        // This throws to pause the graph. It returns once for each resume, whose value means nothing: the ledger is
        // asked again.
        interrupt<ApprovalInterrupt>(outcome);
        continue;
      }
      // A Command or a ToolMessage is an instruction to the graph, which must get it as it is.
      const succeeded = outcome.status === "verified" || outcome.status === "unverified";
      const content =
        succeeded && !outcome.replayed && isDirectToolOutput(outcome.result)
          ? outcome.result
          : toToolResult(outcome);
      return hasArtifact ? [content, artifact] : content;
    }
  };
  return Object.assign(Object.create(Object.getPrototypeOf(tool)), tool, { _call });
}

/**
 * Records an owner's answer to an interrupt in the ledger. Then resume the graph, with any value: a resume alone counts
 * for nothing.
 *
 * @example
 * for (const paused of result.__interrupt__) await recordAnswer(owner(firewall, "ana"), paused, { approved: true });
 * await graph.invoke(new Command({ resume: true }), config);
 *
 * @throws SpragError `invalid_argument` for an interrupt that is not Sprag's, or what the owner's answer throws.
 */
export async function recordAnswer(
  owner: Owner,
  { value }: { readonly value?: unknown },
  answer: Answer,
): Promise<void> {
  if (!isObject(value) || value.status !== "pending" || !isObject(value.request)) {
    throw new SpragError("invalid_argument", "This interrupt was not raised by a governed tool.");
  }
  await passAnswer(owner, (value as unknown as ApprovalInterrupt).request, answer);
}
