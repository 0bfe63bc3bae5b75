import { A_NAME, SpragError } from "@sprag/core";
import type { Owner } from "@sprag/firewall";
import type { Jwk } from "@sprag/receipts";
import type { Inspector } from "./queries/inspector.js";
import { Refusal } from "./refusal.js";

/** Who is at the console, as the host's sign-in knows them. */
export interface ConsoleSession {
  /** The name that answers are recorded under. */
  readonly owner: string;
  /** The scope that they see and answer in. Unless set, it is the first of `scopes`, or else `"default"`. */
  readonly scope?: string;
  /** The scopes that they may switch between. */
  readonly scopes?: readonly string[];
  /** The owner's private key, on a ledger with signed owners. It never reaches the browser. */
  readonly key?: Jwk;
}

/** What the API's routes are given, once a request is known to be an owner's. */
export interface SignedIn {
  Variables: {
    name: string;
    scope: string;
    scopes: readonly string[];
    owner: Owner;
    inspector: Inspector;
    inspectorOf: (scope: string) => Inspector;
  };
}

/** A session's scopes, with the one that it starts in first. @throws SpragError `invalid_argument` */
export function scopesOf({ scope, scopes }: ConsoleSession): [string, ...string[]] {
  if (scopes !== undefined && !(Array.isArray(scopes) && scopes.every(A_NAME[1])))
    throw new SpragError("invalid_argument", "A session's scopes must be a list of names.");
  // An empty list is somebody with no tenant, and must not fall back to the default scope.
  const first = scope ?? (scopes ? scopes[0] : "default");
  if (first === undefined) throw new Refusal(403, "foreign_scope", "You are signed in to no scope.");
  return [first, ...new Set(scopes?.filter((other) => other !== first))];
}
