import { listOf, matchesType } from "@sprag/core";
import { layersOf, type PolicyFile } from "./compiled.js";

/** What a policy makes of a server's tools before any is called. */
export interface ToolSurvey {
  /** Tools that may run and have no mapping. They have no target, so a denial holds only for the same tool and arguments. */
  readonly unmapped: readonly string[];
  /** Tools whose every call is blocked, whatever its arguments. In observe mode there are none. */
  readonly denied: readonly string[];
}

export function surveyTools(file: PolicyFile, tools: readonly string[], server?: string): ToolSurvey {
  const denied = new Set(tools.filter((tool) => isAlwaysDenied(file, tool, server)));
  const unmapped = tools.filter(
    (tool) => !denied.has(tool) && !file.passed.has(tool, server) && !file.mappings.get(tool, server),
  );
  return { unmapped, denied: [...denied] };
}

/** It finds the plain cases, and never claims one wrongly. */
function isAlwaysDenied(file: PolicyFile, tool: string, server: string | undefined): boolean {
  if (file.policy.mode === "observe") return false;
  const type = file.mappings.get(tool, server)?.type ?? `mcp.${tool}`;
  const rules = layersOf(file).flatMap((layer) => rulesFor(layer, type, tool, server));
  if (rules.some(({ action, matches }) => action === "deny" && matches === true)) return true;
  if (file.policy.default !== "deny" || file.passed.has(tool, server)) return false;
  return rules.every(({ action, matches }) => action === "deny" || matches === false);
}

/** The rules on an effect, and whether each matches. That is `undefined` where it depends on more than the names. */
function rulesFor({ data, compiler }: PolicyFile, type: string, tool: string, server: string | undefined) {
  return (data.rules ?? []).flatMap(({ effect, action }, index) => {
    if (!listOf(effect).some((pattern) => matchesType(pattern, type))) return [];
    const when = compiler.expressionAt(["rules", index, "when"]);
    if (!when) return { action, matches: true };
    if ([...when.reads].some((name) => name !== "tool" && name !== "server"))
      return { action, matches: undefined };
    try {
      return { action, matches: when.evaluate({ tool, server: server ?? null }) };
    } catch {
      // The call itself is blocked with this error, which its caller should get to see.
      return { action, matches: undefined };
    }
  });
}
