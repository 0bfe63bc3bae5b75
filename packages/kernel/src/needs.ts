import type { Reason } from "@sprag/core";
import { type Circuit, circuitsOf } from "./breakers.js";
import { eachOrFault } from "./consult.js";
import { type Draw, drawsOn } from "./limits.js";
import type { CompiledPolicy } from "./policy/compile.js";
import type { RuleInput } from "./policy/types.js";
import { type StateNeeds, stateNeeds } from "./runbook.js";

/** The counters and states that a decision will depend on, so that the caller can load just those. */
export interface Needs {
  readonly draws: readonly Draw[];
  readonly circuits: readonly Circuit[];
  readonly states: StateNeeds;
  /** The policy's functions that failed on the way. */
  readonly faults: readonly Reason[];
}

export function needsOf(policy: CompiledPolicy, type: string, input: RuleInput): Needs {
  const { limits, breakers, steps } = policy.for(type);
  const faults: Reason[] = [];
  return {
    draws: eachOrFault(limits, faults, (limit) => drawsOn(limit, input)),
    circuits: eachOrFault(breakers, faults, (breaker) => circuitsOf(breaker, input)),
    states: stateNeeds(policy, steps, input, faults),
    faults,
  };
}
