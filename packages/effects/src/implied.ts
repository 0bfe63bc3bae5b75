import type { Effect } from "@sprag/core";

/** A part that `implies` names by its type. The firewall makes it from its own definition of that type. */
export interface Implied {
  readonly type: string;
  readonly params: unknown;
  /** What it reaches beneath its first path, relative to that. Without this, a moved or deleted folder is listed. */
  readonly entries?: readonly string[];
  /** It is a part only once its mission has acted on this path or on a folder above it. */
  readonly onceChanged?: string;
}

const named = new WeakSet<object>();

/** For presets and policy files, whose effects cannot hold one another's definitions. */
export function implied(part: Implied): Effect {
  named.add(part);
  return part as unknown as Effect;
}

export function asImplied(value: unknown): Implied | undefined {
  return named.has(Object(value)) ? (value as Implied) : undefined;
}
