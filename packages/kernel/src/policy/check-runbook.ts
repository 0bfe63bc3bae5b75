import { didYouMean } from "@sprag/core";
import type { PolicyProblem } from "./check.js";
import type { Policy, Step } from "./types.js";

/** The states that a step cannot run without. */
export function neededBy(step: Step): readonly string[] {
  return [...new Set([...(step.requires ?? []), ...(step.consumes ?? [])])];
}

/** States that are undeclared, that no step establishes, or that depend on themselves. */
export function runbookProblems({ states = {}, steps = [] }: Policy): PolicyProblem[] {
  const declared = Object.keys(states);
  const undeclared = steps.flatMap((step, index) =>
    (["requires", "establishes", "consumes"] as const).flatMap((key) =>
      (step[key] ?? [])
        .filter((state) => !Object.hasOwn(states, state))
        .map((state) => ({
          path: ["steps", index, key],
          message: `names the unknown state "${state}".${didYouMean(state, declared) || " Declare it in states."}`,
        })),
    ),
  );
  if (undeclared.length > 0) return undeclared;

  const makersOf = (state: string) => steps.filter((step) => step.establishes?.includes(state));
  const orphans = declared
    .filter((state) => makersOf(state).length === 0)
    .map((state) => ({
      path: ["states", state],
      message: "is established by no step. Add one, or remove the state.",
    }));
  if (orphans.length > 0) return orphans;

  const neverConsumed = declared
    .filter((state) => states[state]?.consumeWithin !== undefined)
    .filter((state) => !steps.some((step) => step.consumes?.includes(state)))
    .map((state) => ({
      path: ["states", state, "consumeWithin"],
      message: "can never be met, because no step consumes the state. Name it in a step's consumes.",
    }));
  if (neverConsumed.length > 0) return neverConsumed;

  const clear = new Set<string>();
  function cycleFrom(state: string, trail: readonly string[]): readonly string[] | undefined {
    if (trail.includes(state)) return [...trail.slice(trail.indexOf(state)), state];
    if (clear.has(state)) return undefined;
    for (const needed of makersOf(state).flatMap(neededBy)) {
      const cycle = cycleFrom(needed, [...trail, state]);
      if (cycle) return cycle;
    }
    clear.add(state);
    return undefined;
  }
  for (const state of declared) {
    const cycle = cycleFrom(state, []);
    if (cycle)
      return [{ path: ["states", cycle[0] ?? state], message: `is in a cycle: ${cycle.join(" needs ")}.` }];
  }
  return [];
}
