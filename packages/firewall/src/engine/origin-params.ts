import { formatPath } from "@sprag/core";
import { idlePaths, type Registry } from "@sprag/effects";
import { type CompiledPolicy, canMatch, patternsOf, refuseProblems } from "@sprag/kernel";

/** An absent param passes, so a misspelt one in `origins` would let every call through. @throws SpragError `invalid_policy` */
export function checkOriginParams({ origins }: CompiledPolicy, registry: Registry): void {
  const idle = origins.flatMap(({ effect, params }, index) => {
    const schemas = registry.types
      .filter((type) => patternsOf(effect).some((pattern) => canMatch(pattern, [type])))
      // The members of a family are not known until they are called.
      .map((type) => (type.endsWith("*") ? undefined : registry.get(type)?.params));
    return idlePaths(params, schemas).map((each) => ({
      ...each,
      path: ["origins", index, "params", each.place],
    }));
  });
  refuseProblems(idle.filter(({ isMistake }) => isMistake));
  for (const { path, message } of idle)
    process.emitWarning(`${formatPath(["policy", ...path])} ${message}`, "SpragWarning");
}
