import { durationMs, formatPath, matchesType, SpragError } from "@sprag/core";
import { policyProblems } from "./check.js";
import { patternsOf } from "./selector.js";
import type { Action, Breaker, EffectSelector, Limit, Policy, Rule, StateSpec, Step } from "./types.js";

export type NamedStep = Step & { readonly name: string };

/** The part of a policy that concerns one type of effect. */
export interface Applicable {
  readonly rules: readonly Rule[];
  readonly limits: readonly Limit[];
  readonly breakers: readonly Breaker[];
  readonly steps: readonly NamedStep[];
}

/** A checked policy, with its defaults filled in. */
export interface CompiledPolicy extends Applicable {
  readonly version: number;
  readonly default: Action;
  readonly observe: boolean;
  readonly approvalTtlMs: number;
  readonly retryLimit: number;
  readonly pass: ReadonlySet<string>;
  readonly states: ReadonlyMap<string, StateSpec>;
  /** Kept per type, so that a decision costs nothing for the rules of other effects. */
  for(type: string): Applicable;
}

const DAY_MS = 86_400_000;
/** An open family's types come from a model, so there may be any number of them. */
const MAX_CACHED_TYPES = 10_000;

/** @throws SpragError `invalid_policy`, naming each mistake. */
export function compilePolicy(policy: Policy, declared: readonly string[]): CompiledPolicy {
  const problems = policyProblems(policy, declared);
  if (problems.length > 0) {
    const lines = problems.map(({ path, message }) => `${formatPath(["policy", ...path])} ${message}`);
    throw new SpragError("invalid_policy", lines.join("\n"));
  }
  // Copied, so that what was checked is what decides.
  const copy = <Item extends { effect: EffectSelector }>(items: readonly Item[] = []) =>
    items.map((item) => ({ ...item, effect: patternsOf(item.effect) }));
  const rules = copy(policy.rules);
  const limits = copy(policy.limits);
  const breakers = copy(policy.breakers);
  const steps = copy(policy.steps).map((step) => ({ ...step, name: step.name ?? step.effect.join(" or ") }));
  const byType = new Map<string, Applicable>();

  return {
    version: policy.version ?? 0,
    default: policy.default ?? "ask",
    observe: policy.mode === "observe",
    approvalTtlMs: durationMs(policy.approvalTtl) ?? DAY_MS,
    retryLimit: policy.retryLimit ?? 3,
    pass: new Set(policy.pass),
    states: new Map(Object.entries(policy.states ?? {})),
    rules,
    limits,
    breakers,
    steps,
    for(type) {
      const known = byType.get(type);
      if (known) return known;
      const applies = ({ effect }: { effect: readonly string[] }) =>
        effect.some((pattern) => matchesType(pattern, type));
      const applicable = {
        rules: rules.filter(applies),
        limits: limits.filter(applies),
        breakers: breakers.filter(applies),
        steps: steps.filter(applies),
      };
      if (byType.size === MAX_CACHED_TYPES) byType.clear();
      byType.set(type, applicable);
      return applicable;
    },
  };
}
