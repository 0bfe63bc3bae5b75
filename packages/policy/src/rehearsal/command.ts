import { type Effect, type Reason, SpragError } from "@sprag/core";
import { readSources } from "../file/baseline.js";
import { compileFile } from "../file/policy-file.js";
import { refusingMistakes } from "../file/source.js";
import { callFor } from "../toolbox/toolbox.js";
import { Rehearsal } from "./rehearsal.js";

/** What a shell command amounts to, and what a policy says of it in a new mission. */
export interface Explanation {
  readonly verdict: "run" | "ask" | "block";
  readonly parts: readonly Effect[];
  readonly reasons: readonly Reason[];
}

/** It runs nothing, and opens no ledger. @throws SpragError `invalid_policy`, also without the `coding` preset. */
export async function explainCommand(path: string, command: string, cwd: string): Promise<Explanation> {
  const file = await refusingMistakes(async () => compileFile(await readSources(path)));
  if (!file.folders)
    throw new SpragError(
      "invalid_policy",
      `${path} cannot read a command, because it lacks the coding preset. See sprag init --preset coding.`,
    );
  const rehearsal = await Rehearsal.open(file, (standIns) =>
    file.inCode.map((type) => standIns.define(type, { readsBack: true })),
  );
  try {
    rehearsal.now = Date.now();
    const { answer, reasons } = await rehearsal.rule(
      callFor(rehearsal.toolbox, "Bash", { command }, { facts: { cwd } }),
    );
    return {
      verdict: answer === "ask" || answer === "block" ? answer : "run",
      parts: rehearsal.parts,
      reasons,
    };
  } finally {
    await rehearsal.close();
  }
}
