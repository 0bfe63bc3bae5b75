import { audit } from "@sprag/audit";
import { type Runtime, systemRuntime } from "@sprag/core";
import { type Extensions, type Firewall, type FirewallOptions, openFirewallWith } from "@sprag/firewall";
import { OBLIGATION_EFFECTS, obligations } from "@sprag/obligations";
import { PROMOTION_EFFECT } from "@sprag/runs/ledger";

const EXTENSIONS: Extensions = {
  localEffects: [...OBLIGATION_EFFECTS, PROMOTION_EFFECT],
  obligations,
  audit,
};

/** The types of the effects that every firewall has. They change only the ledger. */
export const BUILT_IN: readonly string[] = EXTENSIONS.localEffects.map(({ definition }) => definition.type);

/**
 * Opens a ledger, and checks the policy against the effects.
 *
 * @example
 * const firewall = await openFirewall({
 *   store: ".sprag/sprag.db",
 *   effects: [refund],
 *   policy: { rules: [{ name: "small", effect: refund, action: "allow", when: ({ params }) => params.cents <= 5000 }] },
 * });
 *
 * @throws SpragError `invalid_policy` or `invalid_argument`, naming the mistake; `not_a_ledger`, `ledger_too_new`,
 * `wrong_ledger` or `wrong_secret_key`; or `store_unavailable`.
 */
export function openFirewall<
  Rules extends readonly unknown[],
  Limits extends readonly unknown[],
  Breakers extends readonly unknown[],
>(options: FirewallOptions<Rules, Limits, Breakers>): Promise<Firewall> {
  return openFirewallOn(systemRuntime, options as FirewallOptions);
}

/** `openFirewall` with other time, timers, ids and randomness, for a simulation. */
export function openFirewallOn(runtime: Runtime, options: FirewallOptions): Promise<Firewall> {
  return openFirewallWith(EXTENSIONS, runtime, options);
}
