import type { CallbackManagerForToolRun } from "@langchain/core/callbacks/manager";
import type { StructuredTool, ToolRunnableConfig } from "@langchain/core/tools";
import { isGraphBubbleUp } from "@langchain/langgraph";
import {
  type ApprovalRequest,
  copyParsed,
  isObject,
  NotApplied,
  SpragError,
  sha256Hex,
  toToolResult,
} from "@sprag/core";
import type { Firewall, Owner, Reply } from "@sprag/firewall";
import { Interrupts, isPause } from "./langgraph-interrupts.js";
import { keep, messageIn, toolOutputOf } from "./langgraph-output.js";
import {
  type AdapterSpec,
  type Answer,
  callOf,
  checkSpec,
  drain,
  isStream,
  passAnswer,
  runTool,
} from "./spec.js";

/**
 * The value of the interrupt that a waiting call raises. An interrupt is an error, which middleware may show to the
 * model, so it does not have the request's digest.
 */
export interface ApprovalInterrupt {
  readonly status: "pending";
  readonly request: Omit<ApprovalRequest, "digest">;
  /** By this, `recordAnswer` knows that the request is still the one that was shown. */
  readonly digestHash: string;
}

/** The method that a tool runs once its input is parsed. Wrapping it keeps the tool's class, schema and callbacks. */
interface Body {
  _call(args: unknown, manager?: CallbackManagerForToolRun, config?: ToolRunnableConfig): unknown;
}

/**
 * Puts a LangChain tool behind the firewall. A call that waits for an owner calls `interrupt()`, so the graph needs a
 * checkpointer. The model is given the JSON of `toToolResult`, or the tool's own content blocks or message.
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

  const _call: Body["_call"] = async (given, manager, config = {}) => {
    const args = copyParsed(given);
    const id = config.toolCall?.id;
    const place = `${config.configurable?.thread_id}/${config.metadata?.langgraph_step}`;
    const call = callOf(firewall, spec, {
      name: tool.name,
      args,
      host: config,
      callId: id,
      place,
      signal: config.signal,
    });
    const about = { name: tool.name, metadata: tool.metadata, id, place };
    const interrupts = new Interrupts(config);
    let artifact: unknown;
    let bubbling: unknown;

    async function start(signal: AbortSignal): Promise<unknown> {
      try {
        const result = await interrupts.within({ ...config, signal }, async (inner) => {
          const output = await body._call(args, manager, inner);
          // What a generator yields is an event for the host. Only what it returns is its result.
          return isStream(output)
            ? (await drain(output, (event) => manager?.handleToolEvent(event))).returned
            : output;
        });
        if (hasArtifact && !(Array.isArray(result) && result.length === 2))
          throw new Error(
            'The tool\'s responseFormat is "content_and_artifact", and it did not return a pair.',
          );
        if (!hasArtifact) return result;
        artifact = (result as unknown[])[1];
        return (result as unknown[])[0];
      } catch (error) {
        if (isPause(error) || isGraphBubbleUp(error as Error)) bubbling = error;
        // LangGraph starts a paused tool again from its first line, so a tool must ask before it acts.
        throw isPause(error)
          ? new NotApplied("The tool paused its graph, and starts again at the resume.")
          : error;
      }
    }
    // A pause is not for the user's `classify` to judge.
    const classify = (reply: Reply) => (isPause(bubbling) ? undefined : call.classify?.(reply));

    await interrupts.takeTurn();
    try {
      const outcome = await runTool(firewall, { ...call, classify }, ({ signal }) => start(signal), {
        classify: ({ result }) => (messageIn(result, id)?.status === "error" ? "ended" : undefined),
        store: (content) => keep({ content, artifact, answers: interrupts.answers }, about),
      });
      if (bubbling) throw bubbling;
      if (outcome.status === "pending") {
        const { digest, ...request } = outcome.request;
        const value: ApprovalInterrupt = { status: "pending", request, digestHash: sha256Hex(digest) };
        interrupts.pause(value, toToolResult(outcome).message);
      }
      const output = toolOutputOf(outcome, about);
      interrupts.skip(output.answers);
      return hasArtifact ? [output.content, output.artifact] : output.content;
    } finally {
      interrupts.endTurn();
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
 * @throws SpragError `invalid_argument` for an interrupt that is not Sprag's, `digest_mismatch` for an approval of a
 * request that has changed since, or what the owner's answer throws.
 */
export async function recordAnswer(
  owner: Owner,
  { value }: { readonly value?: unknown },
  answer: Answer,
): Promise<void> {
  if (!isObject(value) || value.status !== "pending" || !isObject(value.request)) {
    throw new SpragError("invalid_argument", "This interrupt was not raised by a governed tool.");
  }
  const request = await owner.request(String(value.request.id));
  // A "no" is about the effect, so it stands whatever wording has taken the request over.
  if (answer.approved === true && sha256Hex(request.digest) !== shownHash(value)) {
    const message = `The request ${request.id} has changed since this interrupt. Resume the graph, and answer the new one.`;
    throw new SpragError("digest_mismatch", message);
  }
  await passAnswer(owner, request, answer);
}

/** A stored checkpoint may have an interrupt with the digest itself. */
function shownHash({ digestHash, request }: Readonly<Record<string, unknown>>): unknown {
  return digestHash ?? sha256Hex(String(Object(request).digest));
}
