import { compileFile, readPolicySource } from "./file/policy-file.js";
import { type Finding, Mistakes } from "./file/source.js";
import { notesOf, warningsOf } from "./file/warnings.js";

export interface CheckReport {
  /** Any of these stops the file from loading. */
  readonly errors: readonly Finding[];
  /** What is valid, and cannot do what it seems to. Looked for once there are no errors. */
  readonly warnings: readonly Finding[];
  /** What works under some hosts only. It is absent where there is nothing to say. */
  readonly notes?: readonly Finding[];
}

/** @throws SpragError `invalid_policy` if the file cannot be read at all. */
export async function checkPolicy(path: string): Promise<CheckReport> {
  try {
    const file = compileFile(await readPolicySource(path));
    const warnings = warningsOf(file).map((flaw) => file.source.locate(flaw));
    const notes = notesOf(file).map((flaw) => file.source.locate(flaw));
    return {
      errors: [],
      warnings: warnings.sort((left, right) => left.line - right.line),
      ...(notes.length > 0 && { notes }),
    };
  } catch (error) {
    if (error instanceof Mistakes) return { errors: error.findings, warnings: [] };
    throw error;
  }
}
