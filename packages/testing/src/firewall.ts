import { randomBytes } from "node:crypto";
import { openFirewall } from "@sprag/builtins";
import { isObject, SpragError } from "@sprag/core";
import type { Firewall, FirewallOptions } from "@sprag/firewall";

/**
 * Opens the real firewall on an empty ledger in memory, with throwaway keys. It writes no file, and ignores `store`,
 * `ledgerId` and `signingKey`, so that a test can pass the very options that production uses.
 *
 * @example
 * const firewall = await memoryFirewall({ effects: [refund], policy, now: clock.now });
 *
 * @throws SpragError as `openFirewall` does.
 */
export async function memoryFirewall<
  Rules extends readonly unknown[],
  Limits extends readonly unknown[],
  Breakers extends readonly unknown[],
>(options: Partial<FirewallOptions<Rules, Limits, Breakers>>): Promise<Firewall> {
  // A promise would spread to nothing, and the test would run with no policy.
  if (!isObject(options) || "then" in options) {
    throw new SpragError(
      "invalid_argument",
      "memoryFirewall needs an object with effects and policy. If it comes from loadPolicy, await that first.",
    );
  }
  const given: Partial<FirewallOptions<Rules, Limits, Breakers>> = options;
  return openFirewall({
    ...given,
    store: ":memory:",
    ledgerId: undefined,
    // With production's key, a test's permits and receipts would pass at real targets.
    signingKey: undefined,
    secretKey: given.secretKey ?? randomBytes(32).toString("hex"),
  });
}
