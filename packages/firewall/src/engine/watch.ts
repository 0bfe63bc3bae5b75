import { errorText, type Outcome } from "@sprag/core";

/** All that a watcher learns as a step starts. It has names only, and nothing that the call's arguments gave. */
export interface WatchedStep {
  /** `commit` is a whole call. A hook runs its halves, `claim` and `settle`, apart. */
  readonly step: "authorize" | "commit" | "claim" | "settle";
  /** Absent for an invalid call, whose type may be anything. */
  readonly effectType?: string;
  readonly tool: string;
  readonly scope: string;
  readonly mission: string;
}

export type StepResult =
  | Outcome
  | { readonly status: "authorized" | "passed" }
  | { readonly status: "claimed"; readonly attemptId: string };

/** A watcher's hold on one step. */
export interface Watch {
  /** Runs the step, and so its tool, in the watcher's asynchronous context. */
  around<T>(work: () => T): T;
  ended(result: StepResult): void;
  threw(error: unknown): void;
}

/**
 * It is no diagnostics channel, because a subscriber to one can set a context only through an AsyncLocalStorage that it
 * holds, and OpenTelemetry keeps its own private.
 */
export type Watcher = (step: WatchedStep) => Watch;

/** Runs one step of a call under a watcher, if there is one. */
export function watched<Result extends StepResult>(
  watcher: Watcher | undefined,
  step: WatchedStep,
  work: () => Promise<Result>,
): Promise<Result> {
  const watch = watcher && harmlessly(() => watcher(step));
  if (!watch) return work();
  return watch.around(work).then(
    (result) => {
      harmlessly(() => watch.ended(result));
      return result;
    },
    (error: unknown) => {
      harmlessly(() => watch.threw(error));
      throw error;
    },
  );
}

/** A watcher decides nothing. Its error must not stop a call, or hide the outcome of one that has run. */
function harmlessly<T>(watching: () => T): T | undefined {
  try {
    return watching();
  } catch (error) {
    process.emitWarning(`Telemetry for a call failed: ${errorText(error)}`, "SpragWarning");
    return undefined;
  }
}
