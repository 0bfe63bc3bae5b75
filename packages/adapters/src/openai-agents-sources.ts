import type { FunctionTool, RunContext, ToolInputParameters } from "@openai/agents";
import { type Firewall, readsBy, runRead, type SourceSpec } from "@sprag/firewall";
import { twoStepsOf } from "./openai-agents-invoke.js";

/**
 * Wraps an OpenAI Agents function tool that only reads, so that its results are a source for the policy's `origins`
 * and `seen`. It decides nothing. If a result cannot be recorded, the tool fails.
 *
 * @example
 * const tools = [recordTool(firewall, orderTool, { context: { mission: ticketId } })];
 *
 * @throws SpragError `invalid_argument` for a tool that the SDK's `tool()` did not make.
 */
export function recordTool<Host, Parameters extends ToolInputParameters, Result>(
  firewall: Firewall,
  tool: FunctionTool<Host, Parameters, Result>,
  spec: SourceSpec<RunContext<NoInfer<Host>>> = {},
): FunctionTool<Host, Parameters, Result> {
  const { parse, invoke, timed } = twoStepsOf(tool as unknown as FunctionTool);
  const readOf = readsBy(firewall, spec, tool.name);
  const recorded = timed(async (runContext, input, details) => {
    const parsed = parse(input);
    const read = readOf([input, Object(parsed.result).value], runContext as RunContext<Host>);
    // What `errorFunction` makes of an error is still an error.
    const ending = await runRead(
      firewall,
      read,
      () => invoke(parsed, runContext, details),
      (ended) => ("error" in ended ? {} : { result: ended.output }),
    );
    if (!("output" in ending)) throw ending.error;
    return ending.output;
  });
  return { ...tool, invoke: recorded as never };
}
