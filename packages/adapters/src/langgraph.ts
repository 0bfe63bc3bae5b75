import type { CallbackManagerForToolRun } from "@langchain/core/callbacks/manager";
import { ensureConfig, mergeConfigs } from "@langchain/core/runnables";
import type { StructuredTool, ToolRunnableConfig } from "@langchain/core/tools";
import { Validator } from "@langchain/core/utils/json_schema";
import { interopParseAsync, isInteropZodSchema } from "@langchain/core/utils/types";
import { isGraphBubbleUp } from "@langchain/langgraph";
import {
  type ApprovalRequest,
  copyParsed,
  isObject,
  NotApplied,
  type Outcome,
  SpragError,
  sha256Hex,
  toToolResult,
} from "@sprag/core";
import {
  type Call,
  type CallOptions,
  type Firewall,
  type Owner,
  RESUMABLE,
  type Reply,
  type Resumable,
} from "@sprag/firewall";
import { type Answer, passAnswer } from "./answers.js";
import { Interrupts, isPause } from "./langgraph-interrupts.js";
import { keep, messageIn, type ToolCall, toolOutputOf } from "./langgraph-output.js";
import {
  callIn,
  callOf,
  checkFrameworkSpec,
  drain,
  type FrameworkSpec,
  identityOf,
  isStream,
  originOf,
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
export interface Body {
  _call(args: unknown, manager?: CallbackManagerForToolRun, config?: ToolRunnableConfig): unknown;
}

/** One run of a tool, in a graph or in `runApproved`. */
interface Running {
  readonly args: unknown;
  readonly config: ToolRunnableConfig;
  readonly manager?: CallbackManagerForToolRun;
  readonly about: ToolCall;
  readonly interrupts: Interrupts;
}

/**
 * Puts a LangChain tool behind the firewall. A call that waits for an owner calls `interrupt()`, so the graph needs a
 * checkpointer, unless `onPending` is `"return"`.
 * The model is given the JSON of `toToolResult`, or the tool's own content blocks or message.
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
  Params = unknown,
>(
  firewall: Firewall,
  tool: Tool & StructuredTool<Schema, Args, Input, Output>,
  spec: FrameworkSpec<NoInfer<Args>, ToolRunnableConfig, unknown, Params>,
): Tool {
  checkFrameworkSpec(spec);
  const body = tool as unknown as Body;
  if (typeof body?._call !== "function")
    throw new SpragError("invalid_argument", "governTool needs a tool, as tool(fn, { … }) makes.");
  const hasArtifact = tool.responseFormat === "content_and_artifact";

  async function make(
    call: Call<unknown>,
    { args, config, manager, about, interrupts }: Running,
    options?: CallOptions,
  ): Promise<Outcome> {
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
        if (isPause(error))
          throw new NotApplied("The tool paused its graph, and starts again at the resume.");
        if (options?.unattended && Object(error).lc_error_code === "MISSING_CHECKPOINTER")
          throw new NotApplied(
            "The tool called interrupt(), which needs its graph. The model must make this call again.",
          );
        throw error;
      }
    }
    // A pause is not for the user's `classify` to judge.
    const classify = (reply: Reply) => (isPause(bubbling) ? undefined : call.classify?.(reply));

    const outcome = await runTool(
      firewall,
      { ...call, classify },
      ({ signal }) => start(signal),
      {
        classify: ({ result }) => (messageIn(result, about.id)?.status === "error" ? "ended" : undefined),
        store: (content) => keep({ content, artifact, answers: interrupts.answers }, about),
      },
      options,
    );
    if (bubbling && !options?.unattended) throw bubbling;
    return outcome;
  }

  const _call: Body["_call"] = async (given, manager, config = {}) => {
    const args = copyParsed(given);
    const id = config.toolCall?.id;
    const place = `${config.configurable?.thread_id}/${config.metadata?.langgraph_step}`;
    const invocation = { name: tool.name, args, host: config, callId: id, place, signal: config.signal };
    const call = callOf(firewall, spec, invocation);
    const about = { name: tool.name, metadata: tool.metadata, id, place };
    const interrupts = new Interrupts(config);
    await interrupts.takeTurn();
    try {
      const outcome = await make(call, { args, config, manager, about, interrupts });
      if (outcome.status === "pending" && spec.onPending !== "return") {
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

  const resumable: Resumable = {
    ...identityOf(firewall, spec, tool.name),
    parse: (input) => parsed(tool.schema, input),
    build: (args, context, request) => ({
      call: callIn(firewall, spec, { name: tool.name, args }, context),
      async run(call, options) {
        const { id, place } = originOf(request);
        const given = ensureConfig(mergeConfigs(tool.defaultConfig, await spec.frameworkContext?.(request)));
        const toolCall = { type: "tool_call", id, name: tool.name, args: Object(call.args) } as const;
        const config = { toolCall, toolCallId: id, configurable: {}, ...given };
        const about = { name: tool.name, metadata: tool.metadata, id, place };
        return make(call, { args, config, about, interrupts: new Interrupts(config) }, options);
      },
    }),
  };
  return Object.assign(Object.create(Object.getPrototypeOf(tool)), tool, { _call, [RESUMABLE]: resumable });
}

/** Input as LangChain gives it to a tool with this schema, which is zod's or a JSON Schema. */
async function parsed(schema: unknown, input: unknown): Promise<unknown> {
  if (isInteropZodSchema(schema)) return interopParseAsync(schema, input);
  const { valid, errors } = new Validator(structuredClone(schema) as object).validate(input);
  if (valid) return input;
  throw new Error(`The input does not fit the tool's schema: ${errors.map(({ error }) => error).join(" ")}`);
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
