import type { PassList, Policy, ToolTable } from "@sprag/kernel";
import type { Folders } from "../presets/preset.js";
import type { AnyEffect, Mapping } from "../toolbox/toolbox.js";
import type { Compiler } from "./compiler.js";
import type { FileData } from "./schema.js";
import type { Source } from "./source.js";

/** A policy file in which no mistake was found. `source`, `data` and `compiler` are its own, and the rest includes its baseline. */
export interface PolicyFile {
  readonly source: Source;
  readonly data: FileData;
  readonly compiler: Pick<Compiler, "expressionAt">;
  /** The file that it `extends`. */
  readonly baseline?: PolicyFile;
  readonly policy: Policy;
  readonly owners: FileData["owners"];
  /** The effects that the file declares, and those of its presets. */
  readonly declared: readonly AnyEffect[];
  /** The types that it marks as `code`. */
  readonly inCode: readonly string[];
  readonly mappings: ToolTable<Mapping>;
  /** The keys under `pass`, with those of its presets. */
  readonly pass: readonly string[];
  /** The tools that those keys pass, once the mapped ones are taken out. */
  readonly passed: PassList;
  /** Set where it has the `coding` preset. */
  readonly folders?: Folders;
}

/** A file, and then each baseline under it. A policy's lists have their entries in this order. */
export function layersOf(file: PolicyFile): PolicyFile[] {
  return [file, ...(file.baseline ? layersOf(file.baseline) : [])];
}
