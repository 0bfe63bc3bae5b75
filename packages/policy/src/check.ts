import { listOf } from "@sprag/core";
import { readSources } from "./file/baseline.js";
import { compileFile } from "./file/policy-file.js";
import { type Finding, Mistakes, refusingMistakes } from "./file/source.js";
import { surveyTools } from "./file/survey.js";
import { notesOf, warningsOf } from "./file/warnings.js";
import type { LoadedPolicy } from "./load.js";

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
    const file = compileFile(await readSources(path));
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

export interface InspectedPolicy extends Pick<LoadedPolicy, "survey"> {
  /** The tools that its rules name one by one, as `mcp.<tool>`. */
  readonly namedTools: readonly string[];
}

/** What can be known of a file without its host's effects. @throws SpragError `invalid_policy` */
export async function inspectPolicy(path: string): Promise<InspectedPolicy> {
  const file = await refusingMistakes(async () => compileFile(await readSources(path)));
  const types = new Set((file.policy.rules ?? []).flatMap(({ effect }) => listOf(effect)));
  const namedTools = [...types].flatMap((type) => /^mcp\.([^*]+)$/.exec(String(type))?.[1] ?? []);
  return { namedTools, survey: (tools, server) => surveyTools(file, tools, server) };
}
