import type { Duration, Json } from "@sprag/core";
import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Awaitable, Paths } from "../resources/resource.js";

/** A fresh copy of the sealed candidate. What a check writes there is thrown away. */
export interface SealedCandidate<Name extends string = string> {
  readonly paths: Paths<Name>;
  /** Aborts when the check's time is up. */
  readonly signal: AbortSignal;
}

interface Named {
  readonly name: string;
  /** It is a minute unless set. A check that takes longer fails. */
  readonly timeout?: Duration;
  /** Added to the evidence when it fails: what to mend. */
  readonly message?: string;
}

export interface FunctionCheck<Name extends string = string> extends Named {
  /** Only `true` passes. Text fails, and becomes the evidence. */
  run(candidate: SealedCandidate<Name>): Awaitable<boolean | string>;
}

export interface CommandCheck<Name extends string = string> extends Named {
  /** A line for `/bin/sh`, or a program and its arguments. It passes by exiting with 0. */
  readonly command: string | readonly string[];
  /** The folder to run it in. It is the one `gitRepository`, or else the one `directory`, unless set. */
  readonly resource?: Name;
  /** It gets these, `PATH`, `HOME`, `LANG`, `TMPDIR`, the `SPRAG_PATH_` variables and git's ceiling, and no others. */
  readonly env?: Readonly<Record<string, string>>;
}

export interface SqlCheck<Name extends string = string> extends Named {
  /** One query. It passes by giving no rows or, with `equals`, exactly that one value. */
  readonly sql: string;
  readonly equals?: string | number | null;
  /** The `sqliteFile` to ask, where there are several. */
  readonly resource?: Name;
}

export interface SchemaCheck<Name extends string = string> extends Named {
  /** A Standard Schema, such as zod's, or a JSON Schema of draft 2020-12. */
  readonly schema: StandardSchemaV1 | Readonly<Record<string, Json>>;
  /** It is the one `jsonDocument` unless set. */
  readonly resource?: Name;
  /** The file to check, in a `directory` or a `gitRepository`. */
  readonly path?: string;
}

export type Check<Name extends string = string> =
  FunctionCheck<Name> | CommandCheck<Name> | SqlCheck<Name> | SchemaCheck<Name>;

/**
 * What a run's outcome must meet. A pattern is a glob over paths in any resource, or in one as `resource/path`. It
 * covers everything beneath what it names.
 */
export interface Contract<Name extends string = string> {
  /** It is 1 unless set. Raise it when a function changes: the contract's digest covers only a function's name. */
  readonly version?: number;
  /** No run may add, change or remove these. */
  readonly protectedPaths?: readonly string[];
  /** Each must match something. */
  readonly requiredPaths?: readonly string[];
  readonly maxChangedFiles?: number;
  /** A changed file counts with the larger of its two sizes. */
  readonly maxChangedBytes?: number;
  /**
   * The scan for new secrets is on unless this is `false`. `allow` names paths that it passes over, and those of the
   * project's secrets files, such as `.env.test`, that a run is given.
   */
  readonly secrets?: boolean | { readonly allow: readonly string[] };
  readonly checks?: readonly Check<Name>[];
}
