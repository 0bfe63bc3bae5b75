import { createRequire } from "node:module";
import { promiseHooks } from "node:v8";
import type { FunctionTool } from "@openai/agents";
import { invokeFunctionTool, RunContext } from "@openai/agents-core";
import { prepareFunctionToolInput, setFunctionToolPreparedInput } from "@openai/agents-core/utils/internal";
import { SpragError } from "@sprag/core";

const imported = { invokeFunctionTool, prepareFunctionToolInput, setFunctionToolPreparedInput, RunContext };

type Sdk = typeof imported;
export type Parsed = NonNullable<ReturnType<Sdk["prepareFunctionToolInput"]>>;
type Invoke = FunctionTool["invoke"];
export type Details = Parameters<Invoke>[2];

/** How a tool ended. It has both fields where its `errorFunction` made an output of an error. */
export interface Ending {
  readonly output?: unknown;
  readonly error?: unknown;
}

/**
 * A function tool's `invoke` parses the input, runs the tool and hides its error, all in one. This takes it apart in the
 * way of the SDK's own runner, so that the value that is judged is the very one that runs.
 *
 * @throws SpragError `invalid_argument` for a tool whose parser cannot be reached.
 */
export function twoStepsOf(tool: FunctionTool): {
  parse(input: string): Parsed;
  invoke(parsed: Parsed, runContext: RunContext, details: Details): Promise<Ending>;
  /**
   * Puts the tool's time limit around the function that calls `invoke`, as the runner does. The tool's own `invoke`
   * then leaves the limit out, and cannot pass a timeout off as its result.
   */
  timed(outer: Invoke): Invoke;
  /** The context of a call that no runner makes. */
  runContextOf(context: unknown): RunContext;
} {
  const knows = (sdk?: Sdk) =>
    tool?.type === "function" && sdk?.prepareFunctionToolInput(tool, "") !== undefined;
  const sdk = knows(imported) ? imported : required();
  if (!sdk || !knows(sdk))
    throw new SpragError(
      "invalid_argument",
      "governTool needs a function tool, as tool({ … }) makes, with its own invoke. If it is one, see that only one version of @openai/agents-core is installed.",
    );
  return {
    parse: (input) => sdk.prepareFunctionToolInput(tool, input) as Parsed,
    invoke(parsed, runContext, details = {}) {
      sdk.setFunctionToolPreparedInput(details, parsed);
      return withHiddenError(() => tool.invoke(runContext, parsed.input, details));
    },
    runContextOf: (context) => new sdk.RunContext(context),
    timed:
      (invoke) =>
      (runContext, input, details = {}) =>
        sdk.invokeFunctionTool({ tool: { ...tool, invoke }, runContext, input, details }),
  };
}

/** A CommonJS program has made its tools with the SDK's other build, which keeps its own list of them. */
function required(): Sdk | undefined {
  try {
    const require = createRequire(import.meta.url);
    return { ...require("@openai/agents-core"), ...require("@openai/agents-core/utils/internal") };
  } catch {
    return undefined;
  }
}

/**
 * The SDK keeps `execute` and `errorFunction` out of reach, and joins them as `run().catch(errorFunction)`. That is
 * the last promise that `invoke` chains before it returns, so its parent is the one that has the tool's own error.
 */
async function withHiddenError(invoke: () => Promise<unknown>): Promise<Ending> {
  let running: Promise<unknown> | undefined;
  let invoked: Promise<unknown>;
  const stop = promiseHooks.onInit((_promise, parent) => {
    running = parent ?? running;
  });
  try {
    invoked = invoke();
  } finally {
    stop();
  }
  let hidden: Ending = {};
  running?.catch((error) => {
    hidden = { error };
  });
  return invoked.then(
    (output) => ({ output, ...hidden }),
    (error) => ({ error }),
  );
}
