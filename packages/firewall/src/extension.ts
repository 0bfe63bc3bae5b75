// All that the packages above the firewall may do beyond its public API: add local effects and their checks, read and
// write the ledger, make a governed tool's calls, and watch calls.
import { type Outcome, SpragError } from "@sprag/core";
import type { Admins } from "@sprag/kernel";
import { sources, type Transaction, WHOLE_LEDGER } from "@sprag/ledger";
import type { Call } from "./call/call.js";
import type { Context } from "./call/context.js";
import { type InvalidCall, prepare, type ValidCall } from "./call/prepare.js";
import type { LedgerAccess } from "./engine/extensions.js";
import { adminsIn } from "./engine/policy-version.js";
import { readingBoth, sourceReader } from "./engine/source-search.js";
import type { Watcher } from "./engine/watch.js";
import { accessTo, engineOf, type Firewall } from "./firewall.js";

export function ledgerOf(firewall: Firewall): LedgerAccess {
  return accessTo(engineOf(firewall));
}

/** The admins, by this firewall's policy or else by its ledger. */
export function adminsOf(firewall: Firewall, tx: Transaction): Promise<Admins> {
  return adminsIn(tx, engineOf(firewall).policy);
}

/** A call as the ledger would keep it, or what is wrong with it. Nothing is decided or recorded. */
export function inspectCall(
  firewall: Firewall,
  call: Call<unknown>,
): Pick<ValidCall, "record" | "local" | "onRepeat" | "problems"> | InvalidCall {
  return prepare(engineOf(firewall), call);
}

/** The key under which a governed tool has its `ToolParts`. */
export const TOOL_PARTS = Symbol("sprag.tool");

/** A governed tool in its two halves, for a host that stores a call and makes it later. */
export interface ToolParts {
  readonly firewall: Firewall;
  readonly name: string;
  callFor(args: unknown, context?: Context): Call<unknown>;
  /** The host gives each call that it stores a key of its own, so no other key names the same operation. */
  run(call: Call<unknown>): Promise<Outcome>;
}

export function partsOf(tool: unknown): ToolParts | undefined {
  return Object(tool)[TOOL_PARTS];
}

/**
 * Runs every step of a firewall's calls under `watcher`, until the returned function is called.
 *
 * @throws SpragError `invalid_argument` if the firewall has a watcher already.
 */
export function watchCalls(firewall: Firewall, watcher: Watcher): () => void {
  const engine = engineOf(firewall);
  if (engine.watcher)
    throw new SpragError("invalid_argument", "This firewall is instrumented already. Instrument it once.");
  engine.watcher = watcher;
  return () => {
    if (engine.watcher === watcher) engine.watcher = undefined;
  };
}

/**
 * Lets a firewall that makes another's calls again see that one's sources too, as they were before the event that
 * `before` names. It gives a test of whether that ledger has any source for a mission.
 */
export async function borrowSources(
  firewall: Firewall,
  lender: Firewall,
  before: () => number,
): Promise<(scope: string, mission: string) => Promise<boolean>> {
  const [own, theirs] = [engineOf(firewall).sources, engineOf(lender)];
  const key = own && (await theirs.read(WHOLE_LEDGER, sources.key));
  if (!own) return async () => true;
  if (!key) return async () => false;
  own.reader = readingBoth(own.reader, {
    seen: ({ scope }, mission) => theirs.read(scope, (tx) => sourceReader(key, before()).seen(tx, mission)),
    find: ({ scope }, mission, values) =>
      theirs.read(scope, (tx) => sourceReader(key, before()).find(tx, mission, values)),
  });
  return async (scope, mission) =>
    (await theirs.read(scope, (tx) => sourceReader(key).seen(tx, mission))).length > 0;
}
