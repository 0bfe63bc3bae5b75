import { digestOf } from "./hash.js";
import type { JsonObject, JsonPath } from "./json.js";

/** A param that stands for more than its own value: a path for all beneath it, an interval for any overlap. */
export interface Extent {
  readonly at: JsonPath;
  readonly kind: "path" | "interval";
}

/** What changes in the world, whichever tool asks for it. It is plain, frozen JSON. */
export interface Effect<Params = JsonObject> {
  readonly type: string;
  readonly params: Params;
  /** SHA-256 over the RFC 8785 form of `{ type, params }`, in hex. */
  readonly fingerprint: string;
  /** What is acted on, sorted. */
  readonly targets: readonly string[];
  /** Which params are paths or intervals, so that a denial can be matched without the effect's code. @internal */
  readonly extents?: readonly Extent[];
  readonly opaque?: true;
  /** Attempts at it do not bear on one another, so it holds no target. @internal */
  readonly shared?: true;
  /** The names of secret params. In the ledger and in receipts their values are HMACs. */
  readonly secret?: readonly string[];
  readonly problems?: undefined;
}

/**
 * Something else that a call amounts to, such as the same effect under another name of its path. Rules and denials
 * judge it with the call, and the strictest verdict wins. It is never stored, so it is in no fingerprint or digest.
 */
export interface Reading {
  readonly effect: Effect;
  /** It is the read that would show as much as the call does. It needs no rule to allow it. */
  readonly isRead?: true;
  /** It is about one entry of a folder that the call moves or deletes. There may be thousands of these. */
  readonly inFolder?: true;
}

/** An effect with those that it implies, as a call or a denial has them. */
export interface WithParts {
  readonly effect: Effect;
  readonly parts?: readonly Effect[];
}

export function effectsOf({ effect, parts = [] }: WithParts): Effect[] {
  return [effect, ...parts];
}

/** What one attempt at a time may hold. The call's own fingerprint is first. */
export function heldBy(call: WithParts): { fingerprints: readonly string[]; targets: readonly string[] } {
  const { effect, parts } = call;
  if (!parts) return { fingerprints: [effect.fingerprint], targets: effect.shared ? [] : effect.targets };
  const held = effectsOf(call).filter(({ shared }) => !shared);
  return {
    fingerprints: [...new Set([effect, ...held].map(({ fingerprint }) => fingerprint))],
    targets: [...new Set(held.flatMap(({ targets }) => targets))],
  };
}

/** What is wrong with one field. */
export interface Problem {
  readonly field: string;
  readonly message: string;
}

/** What a definition gives for params that it refuses. A call with it is blocked, `invalid_effect`. */
export interface InvalidEffect {
  readonly type: string;
  readonly problems: readonly Problem[];
  readonly params?: undefined;
  readonly fingerprint?: undefined;
  readonly targets?: undefined;
}

/** The fingerprint of a type and its params, leaving out the params named in `without`. */
export function fingerprintOf(type: string, params: object, without: readonly string[] = []): string {
  const kept = without.length === 0 ? params : omit(params, without);
  return digestOf({ type, params: kept });
}

function omit(params: object, names: readonly string[]): object {
  return Object.fromEntries(Object.entries(params).filter(([name]) => !names.includes(name)));
}

/** Whether a type fits a pattern, in which `*` stands for any run of characters, dots included. */
export function matchesType(pattern: string, type: string): boolean {
  const [head = "", ...parts] = pattern.split("*");
  const tail = parts.pop();
  if (tail === undefined) return pattern === type;
  if (!type.startsWith(head)) return false;
  let from = head.length;
  for (const part of parts) {
    const at = type.indexOf(part, from);
    if (at < 0) return false;
    from = at + part.length;
  }
  return type.length - tail.length >= from && type.endsWith(tail);
}
