import { durationMs, type Holdings, type Keyed, type Reason } from "@sprag/core";
import type { RecordedState, StateNeeds } from "../facts/facts.js";
import type { Inquiry } from "../facts/inquiry.js";
import { naming, withParts } from "../facts/parts.js";
import { replan } from "../facts/refusal.js";
import { distinct, heldStates, includes } from "../facts/states.js";
import { neededBy } from "../policy/check-runbook.js";
import type { CompiledPolicy, NamedStep } from "../policy/compile.js";
import { eachOrFault, keysOf, RuleFault } from "../policy/consult.js";
import type { Check } from "./check.js";

/** A step of a runbook runs only while the states that it requires hold. */
export const steps: Check<"states"> = {
  appliesTo: ["new", "resend"],
  byPolicy: true,
  needs: (inquiry, faults) => ({ states: statesWithParts(inquiry, faults) }),

  judge(inquiry, { states }, mode) {
    const held = heldStates(inquiry, states.recorded, mode.is === "resend" ? mode.attempt.id : undefined);
    const missing = states.requires.filter((state) => !includes(held, state));
    const reasons = missing.length > 0 ? reasonsFor(inquiry, missing, states, held) : [];
    const lacks = (each: Inquiry, name?: string) =>
      statesOf(each, []).requires.some((state) => state.name === name && includes(missing, state));
    const block = replan(
      ...reasons.map((reason) =>
        naming(reason, withParts(inquiry).find((each) => lacks(each, reason.name))?.part),
      ),
    );
    return { block, missing, hold: holdingsOf(inquiry, states, held) };
  },
};

const NO_STATES: StateNeeds = { requires: [], consumes: [], establishes: [], upstream: [] };

/** A part needs and uses up states as a call does. It establishes none, since nothing reads it back. */
function statesWithParts(inquiry: Inquiry, faults: Reason[]): StateNeeds {
  const [own = NO_STATES, ...parts] = withParts(inquiry).map((each) => statesOf(each, faults));
  if (parts.length === 0) return own;
  const consumed = parts.flatMap(({ consumes }) => consumes);
  const first = new Set(distinct(consumed));
  const { name } = consumed.find((state) => !first.has(state)) ?? {};
  if (name !== undefined) {
    const message = `Several parts of this call would each use up the state "${name}". Make a call for each.`;
    faults.push({ code: "precondition", name, message });
  }
  const all = (kind: "requires" | "consumes" | "upstream") =>
    distinct([own, ...parts].flatMap((needs) => needs[kind]));
  return {
    requires: all("requires"),
    consumes: all("consumes"),
    establishes: own.establishes,
    upstream: all("upstream"),
  };
}

function statesOf(inquiry: Inquiry, faults: Reason[]): StateNeeds {
  const { policy, call, input } = inquiry;
  const { steps } = policy.for(call.effect.type);
  if (steps.length === 0) return NO_STATES;
  const instances = (name: string): Keyed[] => {
    const per = policy.states.get(name)?.per;
    if (per === "target" && input.target.length === 0) {
      throw new RuleFault("state", name, "it is kept per target, and this effect has no target.");
    }
    return keysOf({ kind: "state", name }, per, inquiry).map((key) => ({ name, key }));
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
      consumeWithinMs: durationMs(policy.states.get(state.name)?.consumeWithin),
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

/** Names each missing state, with every step that must run first, in order. */
function reasonsFor(
  { policy, call }: Inquiry,
  missing: readonly Keyed[],
  needs: StateNeeds,
  held: readonly Keyed[],
): Reason[] {
  const names = [...new Set(missing.map(({ name }) => name))];
  const plan = new Set<string>();
  const planned = new Set<string>();
  function planFor(name: string): void {
    const instances = [...needs.requires, ...needs.upstream].filter((state) => state.name === name);
    if (planned.has(name) || (instances.length > 0 && instances.every((state) => includes(held, state))))
      return;
    planned.add(name);
    const [step] = makersOf(policy, name);
    if (!step) return;
    for (const above of neededBy(step)) planFor(above);
    plan.add(step.name);
  }
  for (const name of names) planFor(name);

  return names.map((name) => {
    const steps = makersOf(policy, name).map((step) => step.name);
    const own = policy
      .for(call.effect.type)
      .steps.find((step) => step.message && neededBy(step).includes(name));
    const message =
      own?.message ??
      `This needs the state "${name}", which does not hold. It is established by ${steps.join(" or ")}.`;
    return {
      code: "precondition",
      name,
      established_by_steps: steps,
      plan: [...plan],
      message,
      ...(own && { custom: true as const }),
    };
  });
}

/** What a claim takes from the runbook, and what its own states will be derived from. */
function holdingsOf({ policy }: Inquiry, needs: StateNeeds, held: readonly RecordedState[]): Holdings {
  const parents = held.filter((state) => includes(needs.requires, state));
  const origins = parents.flatMap(({ name, key, attemptId, derivedFrom }) => [
    { name, key, attemptId },
    ...derivedFrom,
  ]);
  const derivedFrom = [...new Map(origins.map((origin) => [JSON.stringify(origin), origin])).values()];
  const consumes = needs.consumes.map((state) => {
    const isAwaited = policy.states.get(state.name)?.consumeWithin !== undefined;
    return isAwaited ? { ...state, attemptId: held.find((one) => includes([state], one))?.attemptId } : state;
  });
  return {
    ...(consumes.length > 0 && { consumes }),
    ...(needs.establishes.length > 0 && { establishes: needs.establishes, derivedFrom }),
  };
}
