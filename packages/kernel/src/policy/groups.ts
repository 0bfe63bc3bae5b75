import type { Policy } from "./types.js";

/** How long a request waits where neither its rule nor the policy says. */
export const DEFAULT_REQUEST_TTL_MS = 7 * 86_400_000;

/** The owners that some names stand for. A name is a group's, or else an owner's. */
export function ownersNamed({ groups = {} }: Pick<Policy, "groups">, names: readonly string[]): string[] {
  return [...new Set(names.flatMap((name) => (Object.hasOwn(groups, name) ? (groups[name] ?? []) : name)))];
}
