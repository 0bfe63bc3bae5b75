import {
  A_COUNT,
  A_DURATION,
  A_FLAG,
  A_FUNCTION,
  A_NAME,
  A_PATH,
  A_POSITIVE,
  A_SIGNAL,
  ANYTHING,
  checkOptions,
  type Duration,
  durationMs,
  isObject,
  type Requirement,
  SpragError,
} from "@sprag/core";
import type { Context, GovernedTool } from "@sprag/firewall";
import type { Contract } from "./contract/types.js";
import type { Retention } from "./ledger/retention.js";
import type { ResourceProvider } from "./resources/resource.js";
import type { Isolation } from "./system/isolation.js";

export interface RunsOptions<Name extends string = string> {
  /** The folder that holds every version. It is made if it is missing, and then belongs to this ledger and scope. */
  readonly root: string;
  /** Their names and kinds are fixed when the root is made. */
  readonly resources: Readonly<Record<Name, ResourceProvider<unknown>>>;
  /** The governed tools that a run may defer. */
  readonly tools?: readonly GovernedTool<never, unknown>[];
  readonly contract?: Contract<NoInfer<Name>>;
  /** It is `"default"` unless set. */
  readonly scope?: string;
  /** For a run's own work. It is an hour unless set. */
  readonly timeout?: Duration;
  /** How many repairs one run may have, those of its repairs included. It is 2 unless set. */
  readonly maxRepairs?: number;
  /** Files that no `from` imports, such as a key. The root, and a SQLite ledger with its key, never are. */
  readonly keepOut?: readonly string[];
  /**
   * Runs `candidate.exec` and command checks under bubblewrap, where only the candidate and the outbox can be written.
   * If that cannot be had, `openRuns` throws.
   */
  readonly isolate?: boolean | Isolation;
  /** Is told what a long step, such as an import, is doing. It may be called often. */
  readonly onProgress?: (message: string) => void;
  readonly keep?: {
    /** The newest versions that a rollback can reach. It is 20 unless set. Version 0 is kept besides. */
    readonly versions?: number;
    /** How long work that was not promoted is kept, once canonical state has moved or its repairs are used up. It is 7 days unless set. */
    readonly quarantine?: Duration;
  };
}

/** The context of a run's promotion and of its deferred calls. */
export interface RunOptions extends Pick<Context, "mission" | "actor" | "facts"> {
  readonly timeout?: Duration;
  /** Ends the run, unless its checks have all passed. */
  readonly signal?: AbortSignal;
  /** Where the project's own changes conflict with promoted runs, those files are imported as the project has them. */
  readonly keepMine?: boolean;
}

export interface RepairOptions<Name extends string = string> extends RunOptions {
  /** Resources that start from canonical state, and not from the failed run's work, such as an agent's session. */
  readonly reset?: readonly Name[];
}

const PATHS: Requirement = ["a list of paths", (value) => Array.isArray(value) && value.every(A_PATH[1])];
const METHODS = ["create", "fork", "seal", "fingerprint", "diff", "discard"];

function checkResources(resources: Readonly<Record<string, unknown>>): void {
  const names = Object.keys(resources);
  for (const [name, resource] of Object.entries(resources)) {
    const refuse = (problem: string) =>
      new SpragError("invalid_argument", `The resource ${JSON.stringify(name)} ${problem}`);
    // It names a file and an environment variable.
    if (!/^[A-Za-z]\w{0,63}$/.test(name))
      throw refuse("needs a name of letters, digits and _, that starts with a letter.");
    if (names.some((other) => other !== name && other.toUpperCase() === name.toUpperCase()))
      throw refuse("differs from another only in case. Rename it.");
    if (
      !isObject(resource) ||
      typeof resource.kind !== "string" ||
      METHODS.some((key) => typeof resource[key] !== "function")
    )
      throw refuse(
        `is not a provider. Pass one such as directory(), or an object with kind, ${METHODS.join(", ")}.`,
      );
  }
}

/** @throws SpragError `invalid_argument` */
export function settingsOf(options: RunsOptions): {
  readonly limitMs: number;
  readonly retention: Retention;
} {
  checkOptions(
    "openRuns",
    options,
    {
      root: A_PATH,
      resources: [
        "an object with at least one resource",
        (value) => isObject(value) && Object.keys(value).length > 0,
      ],
      tools: ["a list of governed tools", Array.isArray],
      contract: ANYTHING,
      scope: A_NAME,
      timeout: A_DURATION,
      maxRepairs: A_COUNT,
      keepOut: PATHS,
      keep: ANYTHING,
      isolate: [
        "true, false or { network, mounts }",
        (value) => typeof value === "boolean" || isObject(value),
      ],
      onProgress: A_FUNCTION,
    },
    ["root", "resources"],
  );
  const { keep = {}, maxRepairs = 2 } = options;
  checkOptions("openRuns's keep", keep, {
    versions: A_POSITIVE,
    quarantine: A_DURATION,
  });
  if (isObject(options.isolate))
    checkOptions("openRuns's isolate", options.isolate, { network: A_FLAG, mounts: PATHS });
  checkResources(options.resources);
  return {
    limitMs: durationMs(options.timeout ?? "1h") as number,
    retention: {
      versions: keep.versions ?? 20,
      quarantineMs: durationMs(keep.quarantine ?? "7d") as number,
      maxRepairs,
    },
  };
}

/** The firewall checks the context's own fields. @throws SpragError `invalid_argument` */
export function checkRunOptions(label: string, options: RunOptions): void {
  checkOptions(label, options, {
    mission: ANYTHING,
    actor: ANYTHING,
    facts: ANYTHING,
    timeout: A_DURATION,
    signal: A_SIGNAL,
    keepMine: A_FLAG,
  });
}
