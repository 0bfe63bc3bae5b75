import { type Constraints, matchesType, meets } from "@sprag/core";
import type { Subject } from "./subject.js";

/** Whether an effect is within the types and constraints that an owner granted. */
export function grantCovers(
  { effect, where = {} }: { readonly effect: readonly string[]; readonly where?: Constraints },
  { type, params }: Subject["effect"],
): boolean {
  try {
    return effect.some((pattern) => matchesType(pattern, type)) && meets(params, where, "surely");
  } catch {
    // Terms that cannot be read, such as an operator of a later Sprag, cover nothing.
    return false;
  }
}
