import { blueprintOf, idlePaths } from "@sprag/effects";
import { type Declarations, type Selecting, selected } from "./selection.js";
import type { Flaw } from "./source.js";

/** The params of `origins` that no call can have: either those that a firewall refuses, or those that it warns of. */
export function idleOriginParams(
  declarations: Declarations,
  origins: readonly (Selecting & { readonly params: readonly string[] })[],
  areMistakes: boolean,
): Flaw[] {
  return origins.flatMap((entry, index) => {
    const schemas = selected(declarations, entry).map((effect) => blueprintOf(effect)?.params);
    // An unknown effect is reported by itself.
    return (schemas.length > 0 ? idlePaths(entry.params, schemas) : [])
      .filter(({ isMistake }) => isMistake === areMistakes)
      .map(({ place, message }) => ({ path: ["origins", index, "params", place], message }));
  });
}
