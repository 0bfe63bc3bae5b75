import { durationMs, type Holdings, type Keyed, type Reason, type StateOrigin } from "@sprag/core";
import { eachOrFault, type KeysOf, RuleFault } from "./consult.js";
import { neededBy } from "./policy/check-runbook.js";
import type { CompiledPolicy, NamedStep } from "./policy/compile.js";
import type { RuleInput } from "./policy/types.js";
import { type Refusal, replan } from "./refusal.js";

/** A state that the ledger recorded, and that has been neither consumed nor cleared since. */
export interface HeldState extends StateOrigin {
  readonly at: number;
  readonly derivedFrom: readonly StateOrigin[];
  /** An attempt has set out to establish it again, or a state that it is derived from. It does not hold meanwhile. */
  readonly suspended: boolean;
}

/** The states that a call's steps touch. */
export interface StateNeeds {
  readonly requires: readonly Keyed[];
  readonly consumes: readonly Keyed[];
  readonly establishes: readonly (Keyed & { readonly trustReply: boolean })[];
  /** The states further up the runbook, which a plan leaves out if they hold. */
  readonly upstream: readonly Keyed[];
}

const NO_STATES: StateNeeds = { requires: [], consumes: [], establishes: [], upstream: [] };

export function stateNeeds(
  policy: CompiledPolicy,
  steps: readonly NamedStep[],
  input: RuleInput,
  keysOf: KeysOf,
  faults: Reason[],
): StateNeeds {
  if (steps.length === 0) return NO_STATES;
  const instances = (name: string): Keyed[] => {
    const per = policy.states.get(name)?.per;
    if (per === "target" && input.target.length === 0) {
      throw new RuleFault("state", name, "it is kept per target, and this effect has no target.");
    }
    return keysOf({ kind: "state", name }, per).map((key) => ({ name, key }));
  };
  const named = (names: readonly string[], into: Reason[]) =>
    eachOrFault([...new Set(names)], into, instances);

  const needed = steps.flatMap(neededBy);
  const upstream = new Set(needed);
  for (const state of upstream)
    for (const above of makersOf(policy, state).flatMap(neededBy)) upstream.add(above);
  const trusted = steps.flatMap((step) => (step.trustReply ? (step.establishes ?? []) : []));
  return {
    requires: named(needed, faults),
    // A consumed state is required too, so its faults are already counted.
    consumes: named(
      steps.flatMap((step) => step.consumes ?? []),
      [],
    ),
    establishes: named(
      steps.flatMap((step) => step.establishes ?? []),
      faults,
    ).map((state) => ({
      ...state,
      trustReply: trusted.includes(state.name),
    })),
    // These only shorten the advice. One that this call cannot name is planned as missing.
    upstream: named(
      [...upstream].filter((state) => !needed.includes(state)),
      [],
    ),
  };
}

function makersOf(policy: CompiledPolicy, state: string): NamedStep[] {
  return policy.steps.filter((step) => step.establishes?.includes(state));
}

/** The states that have not lapsed. */
export function currentStates(policy: CompiledPolicy, held: readonly HeldState[], now: number): HeldState[] {
  return held.filter(
    ({ name, at }) => now < at + (durationMs(policy.states.get(name)?.ttl) ?? Number.POSITIVE_INFINITY),
  );
}

export function includes(states: readonly Keyed[], { name, key }: Keyed): boolean {
  return states.some((state) => state.name === name && state.key === key);
}

function holds(states: readonly HeldState[], state: Keyed): boolean {
  return includes(
    states.filter(({ suspended }) => !suspended),
    state,
  );
}

export function missingStates(needs: StateNeeds, states: readonly HeldState[]): Keyed[] {
  return needs.requires.filter((state) => !holds(states, state));
}

export function checkPreconditions(
  policy: CompiledPolicy,
  needs: StateNeeds,
  states: readonly HeldState[],
): Refusal | undefined {
  const missing = [...new Set(missingStates(needs, states).map(({ name }) => name))];
  if (missing.length === 0) return undefined;

  const plan = new Set<string>();
  const planned = new Set<string>();
  function planFor(name: string): void {
    const instances = [...needs.requires, ...needs.upstream].filter((state) => state.name === name);
    if (planned.has(name) || (instances.length > 0 && instances.every((state) => holds(states, state))))
      return;
    planned.add(name);
    const [step] = makersOf(policy, name);
    if (!step) return;
    for (const above of neededBy(step)) planFor(above);
    plan.add(step.name);
  }
  for (const name of missing) planFor(name);

  return replan(
    ...missing.map((name): Reason => {
      const steps = makersOf(policy, name).map((step) => step.name);
      return {
        code: "precondition",
        name,
        established_by_steps: steps,
        plan: [...plan],
        message: `This needs the state "${name}", which does not hold. It is established by ${steps.join(" or ")}.`,
      };
    }),
  );
}

/** What a claim takes from the runbook, and what its own states will be derived from. */
export function stateHoldings(needs: StateNeeds, states: readonly HeldState[]): Holdings {
  const parents = states.filter((state) => includes(needs.requires, state));
  const origins = parents.flatMap(({ name, key, attemptId, derivedFrom }) => [
    { name, key, attemptId },
    ...derivedFrom,
  ]);
  const derivedFrom = [...new Map(origins.map((origin) => [JSON.stringify(origin), origin])).values()];
  return {
    ...(needs.consumes.length > 0 && { consumes: needs.consumes }),
    ...(needs.establishes.length > 0 && { establishes: needs.establishes, derivedFrom }),
  };
}
