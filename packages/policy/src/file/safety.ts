import { didYouMean } from "@sprag/core";
import type { Step } from "@sprag/kernel";
import type { FileData } from "./schema.js";
import type { Flaw } from "./source.js";

/** A step that establishes `forbidden` is blocked until `requires` holds. */
export interface SafetyRule {
  readonly name: string;
  readonly forbidden: string;
  readonly requires: string;
}

/** A file's steps, each also requiring what the safety rules ask of it. */
export function withSafety({
  steps = [],
  safety = [],
  states = {},
}: {
  readonly steps?: readonly Step[];
  readonly safety?: readonly SafetyRule[];
  readonly states?: object;
}): Step[] {
  return steps.map((step) => {
    const guards = safety
      .filter(
        ({ forbidden, requires }) => step.establishes?.includes(forbidden) && Object.hasOwn(states, requires),
      )
      .map(({ requires }) => requires);
    return guards.length > 0
      ? { ...step, requires: [...new Set([...(step.requires ?? []), ...guards])] }
      : step;
  });
}

export function safetyFlaws({ safety = [] }: FileData, states: object = {}): Flaw[] {
  return safety.flatMap((rule, index) =>
    (["forbidden", "requires"] as const)
      .filter((key) => !Object.hasOwn(states, rule[key]))
      .map((key) => ({
        path: ["safety", index, key],
        message: `names the unknown state "${rule[key]}".${didYouMean(rule[key], Object.keys(states))}`,
      })),
  );
}
