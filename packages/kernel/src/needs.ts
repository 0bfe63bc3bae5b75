import type { Reason } from "@sprag/core";
import { type Circuit, circuitsOf } from "./breakers.js";
import { eachOrFault, type KeysOf, keysOf } from "./consult.js";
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

/** `conceal` is applied to every key, for a call whose secrets a `per` function might return. */
export function needsOf(
  policy: CompiledPolicy,
  type: string,
  input: RuleInput,
  conceal?: (key: string) => string,
): Needs {
  const { limits, breakers, steps } = policy.for(type);
  const faults: Reason[] = [];
  const keys: KeysOf = (source, per) => {
    const plain = keysOf(source, per, input);
    return conceal && typeof per === "function" ? plain.map(conceal) : plain;
  };
  return {
    draws: eachOrFault(limits, faults, (limit) => drawsOn(limit, input, keys)),
    circuits: eachOrFault(breakers, faults, (breaker) => circuitsOf(breaker, keys)),
    states: stateNeeds(policy, steps, input, keys, faults),
    faults,
  };
}
