import { BUILT_IN } from "@sprag/builtins";
import { listOf, matchesType } from "@sprag/core";
import { canMatch } from "@sprag/kernel";
import type { AnyEffect } from "../toolbox/toolbox.js";

export interface Declarations {
  /** The effects that the file declares, and those of its presets. */
  readonly declared: readonly AnyEffect[];
  /** The types that it marks as `code`. */
  readonly inCode: readonly string[];
}

export type Selecting = { readonly effect: string | string[] };

/** What is known of an effect: all of a declared one, a member of `mcp.*`, or nothing of one in code. */
export type Known = AnyEffect | "open" | "code";

/** The effects that a rule, a limit, a breaker or a step applies to. */
export function selected({ declared, inCode }: Declarations, { effect }: Selecting): Known[] {
  const patterns = listOf(effect);
  const own = [...declared.map(({ type }) => type), ...inCode];
  const matches = (type: string) => patterns.some((pattern) => matchesType(pattern, type));
  return [
    ...declared.filter(({ type }) => matches(type)),
    ...[...inCode, ...BUILT_IN].filter(matches).map(() => "code" as const),
    ...patterns
      .filter((pattern) => !own.includes(pattern) && canMatch(pattern, ["mcp.*"]))
      .map(() => "open" as const),
  ];
}
