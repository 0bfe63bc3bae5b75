import { errorText, type Outcome, SpragError } from "@sprag/core";
import type { InvalidCall, ValidCall } from "../call/prepare.js";
import type { Engine } from "../engine.js";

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
  Outcome | { readonly status: "authorized" } | { readonly status: "claimed"; readonly attemptId: string };

/** A watcher's hold on one step. */
export interface Watch {
  /** Runs the step, and so its tool, in the watcher's asynchronous context. */
  around<T>(work: () => T): T;
  ended(result: StepResult): void;
  threw(error: unknown): void;
}

export type Watcher = (step: WatchedStep) => Watch;

// Not a diagnostics channel: its subscribers can set a context only through an AsyncLocalStorage that they hold, and
// OpenTelemetry keeps its own private.
const watchers = new WeakMap<Engine, Watcher>();

/** Sets an engine's one watcher, and returns the function that removes it. */
export function setWatcher(engine: Engine, watcher: Watcher): () => void {
  if (watchers.has(engine)) {
    throw new SpragError("invalid_argument", "This firewall is instrumented already. Instrument it once.");
  }
  watchers.set(engine, watcher);
  return () => {
    if (watchers.get(engine) === watcher) watchers.delete(engine);
  };
}

/** Runs one step of a call under the engine's watcher. With none, it costs one lookup. */
export function watched<Result extends StepResult>(
  engine: Engine,
  step: WatchedStep["step"],
  call: ValidCall | InvalidCall,
  work: () => Promise<Result>,
): Promise<Result> {
  const watcher = watchers.get(engine);
  const watch = watcher && harmlessly(() => watcher(describe(step, call)));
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

function describe(step: WatchedStep["step"], call: ValidCall | InvalidCall): WatchedStep {
  const { scope, mission } = call.context;
  return call.problems
    ? { step, scope, mission, tool: call.tool }
    : { step, scope, mission, tool: call.record.tool, effectType: call.record.effect.type };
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
