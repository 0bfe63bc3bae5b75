import { durationMs, formatPath, matchesType, SpragError } from "@sprag/core";
import { type PolicyProblem, policyProblems } from "./check.js";
import { DEFAULT_REQUEST_TTL_MS, ownersNamed } from "./groups.js";
import { readsOf } from "./reads.js";
import { patternsOf } from "./selector.js";
import { POLICY_KEYS } from "./shape.js";
import { PassList } from "./tool-keys.js";
import type { Action, EffectSelector, Policy, StateSpec, Step } from "./types.js";

export type NamedStep = Step & { readonly name: string };

/** The keys of a policy whose entries each name the effects that they concern. */
type ByEffect = {
  [Key in keyof Policy]-?: NonNullable<Policy[Key]> extends readonly { effect: EffectSelector }[]
    ? Key
    : never;
}[keyof Policy];

/** The part of a policy that concerns one type of effect. */
export type Applicable = {
  readonly [Key in Exclude<ByEffect, "steps">]: readonly NonNullable<Policy[Key]>[number][];
} & {
  readonly steps: readonly NamedStep[];
};

const BY_EFFECT = Object.keys(POLICY_KEYS).filter(
  (key) => "effect" in Object(Object(POLICY_KEYS[key]).of?.keys),
) as ByEffect[];

/** A checked policy. A key that needs no default is here as it was given, so a new one needs no change to this file. */
export interface CompiledPolicy extends Applicable, Omit<Policy, ByEffect | "pass" | "states"> {
  readonly version: number;
  readonly default: Action;
  readonly observe: boolean;
  /** With each group replaced by its owners. */
  readonly admins?: readonly string[];
  readonly requestTtlMs: number;
  readonly approvalTtlMs: number;
  readonly retryWindowMs: number;
  readonly retryLimit: number;
  readonly pass: PassList;
  /** What its functions may read of a mission's past. */
  readonly reads: ReturnType<typeof readsOf>;
  readonly states: ReadonlyMap<string, StateSpec>;
  /** Kept per type, so that a decision costs nothing for the rules of other effects. */
  for(type: string): Applicable;
}

const HOUR_MS = 3_600_000;
/** An open family's types come from a model, so there may be any number of them. */
const MAX_CACHED_TYPES = 10_000;

/** @throws SpragError `invalid_policy`, naming each mistake, if there are any. */
export function refuseProblems(problems: readonly PolicyProblem[]): void {
  const lines = problems.map(({ path, message }) => `${formatPath(["policy", ...path])} ${message}`);
  if (lines.length > 0) throw new SpragError("invalid_policy", lines.join("\n"));
}

/** @throws SpragError `invalid_policy`, naming each mistake. */
export function compilePolicy(policy: Policy, declared: readonly string[]): CompiledPolicy {
  refuseProblems(policyProblems(policy, declared));
  // The entries are copied, so that what was checked is what decides.
  const copies = BY_EFFECT.map((key) => {
    const entries: readonly { effect: EffectSelector; name?: string }[] = policy[key] ?? [];
    const copy = entries.map((entry) => {
      const effect = patternsOf(entry.effect);
      return { ...entry, effect, name: entry.name ?? effect.join(" or ") };
    });
    return [key, copy] as const;
  });
  const where = (applies: (pattern: string) => boolean) =>
    Object.fromEntries(
      copies.map(([key, entries]) => [key, entries.filter(({ effect }) => effect.some(applies))]),
    ) as unknown as Applicable;
  const byType = new Map<string, Applicable>();

  return {
    ...policy,
    ...where(() => true),
    version: policy.version ?? 0,
    default: policy.default ?? "ask",
    observe: policy.mode === "observe",
    admins: policy.admins && ownersNamed(policy, policy.admins),
    requestTtlMs: durationMs(policy.requestTtl) ?? DEFAULT_REQUEST_TTL_MS,
    approvalTtlMs: durationMs(policy.approvalTtl) ?? 24 * HOUR_MS,
    retryWindowMs: durationMs(policy.retryWindow) ?? HOUR_MS,
    retryLimit: policy.retryLimit ?? 3,
    reads: readsOf(policy),
    pass: new PassList(policy.pass),
    states: new Map(Object.entries(policy.states ?? {})),
    for(type) {
      const known = byType.get(type);
      if (known) return known;
      const applicable = where((pattern) => matchesType(pattern, type));
      if (byType.size === MAX_CACHED_TYPES) byType.clear();
      byType.set(type, applicable);
      return applicable;
    },
  };
}
