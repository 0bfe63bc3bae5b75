import type { Effect, Problem, Reason } from "@sprag/core";
import { naming } from "@sprag/kernel";
import type { Engine } from "../engine/engine.js";
import type { Part } from "./parts.js";

const OWNERS_COMMAND: Problem = {
  field: "args",
  message: "Only an owner may run this command of the firewall's own.",
};

/** An owner's command in code that cannot be parsed, where its words are all that there is to go by. */
const NAMES_OWNERS_COMMAND =
  /\bsprag(?:@\S{1,40})?["', \t]{1,9}(?:--[ \t])?(?:acknowledge|amend|approve|backup|console|decline|denials|deny|erase|export|grants?|history|hook|install|keys|lift|migrate|owners|pending|policy-version|prune|resolve|review|revoke|status|unresolved)\b/;

/** The params in which a tool that Sprag cannot read is taken to have its code. */
const CODE_PARAMS = ["command", "cmd", "code", "script"];

type Judged = Pick<Part, "effect" | "readings" | "onceChanged">;

/** Why a call may not run under any policy: it would reach the firewall's own files, or act as an owner. */
export function trespassOf(
  engine: Engine,
  call: Judged & { readonly isRead?: boolean; readonly cwd: unknown },
  parts: readonly Part[],
): Reason | undefined {
  const { ownFiles, registry, policy } = engine;
  function problemOf({ effect, readings = [], onceChanged }: Judged, isPart: boolean): Problem | undefined {
    const onlyReads = Boolean(call.isRead || effect.shared);
    if (effect.type === "sprag.command") return OWNERS_COMMAND;
    const isUnmapped = registry.isUnmapped(effect.type);
    if ((effect.opaque || isUnmapped) && onceChanged === undefined) {
      const code = CODE_PARAMS.flatMap((name) => effect.params[name])
        .filter((text) => typeof text === "string")
        .join(" ");
      const problem = NAMES_OWNERS_COMMAND.test(code) ? OWNERS_COMMAND : ownFiles.problemInCode(code);
      if (problem) return problem;
    }
    if (isUnmapped) return ownFiles.problemInArguments(effect, onlyReads, call.cwd);
    if (!effect.extents || (isPart && effect.type === "file.list")) return undefined;
    // A policy file maps other people's tools, which may do anything to a folder that they are given.
    const isExact = isPart || !policy.readOnly;
    for (const reading of [{ effect, isRead: false }, ...readings]) {
      const problem = ownFiles.problemWith(reading.effect, {
        onlyReads: onlyReads || reading.isRead === true,
        isExact,
      });
      if (problem) return problem;
    }
    return undefined;
  }
  const reasonOf = (problem: Problem, part?: Effect) =>
    naming({ code: "invalid_effect", name: "own-files", ...problem }, part);
  for (const judged of [call, ...parts]) {
    const problem = problemOf(judged, judged !== call);
    if (problem) return reasonOf(problem, judged === call ? undefined : judged.effect);
  }
  return undefined;
}
