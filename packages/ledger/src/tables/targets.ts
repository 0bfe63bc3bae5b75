import { heldBy, type WithParts } from "@sprag/core";
import { firstUnder, indexable, type Session, stored } from "../statement.js";
import { table } from "../table.js";
import type { Transaction } from "../transaction.js";

/** Something that one attempt at a time may hold: a target, or an effect's fingerprint. */
export interface Hold {
  readonly name: string;
  readonly isTarget: boolean;
  /** Rises at every claim and settlement. It is 0 before the first. */
  readonly version: number;
  /** The fence of the latest claim. */
  readonly claimed: number;
  /**
   * The latest place in history at which a resolved attempt may have acted: its claim or, if another was claimed
   * while it was open, its settlement.
   */
  readonly acted: number;
  /** The attempts on it that are running or `unknown`. */
  readonly open: readonly string[];
}

const rows = table("targets");

const select = rows.selecting(["name"], (query) => query.select(["version", "claimed", "acted", "open"]));

export function namesOf(call: WithParts): string[] {
  const { fingerprints, targets } = heldBy(call);
  return [
    ...fingerprints.map((fingerprint) => `f:${fingerprint}`),
    ...targets.map((target) => `t:${indexable(target)}`),
  ];
}

/** What an attempt at this call holds: its fingerprint first, then those of its parts, and then each target. */
export function of(tx: Session, call: WithParts): Promise<Hold[]> {
  return read(tx, call, (name) => [name, ...tx.aliases.of(name)]);
}

/** The same without the rows that an erasure has moved, so it needs no `secretKey`. An open attempt has none of those. */
export function heldNow(tx: Session, claim: WithParts): Promise<Hold[]> {
  return read(tx, claim, (name) => [name]);
}

async function read(tx: Session, call: WithParts, spell: (name: string) => string[]): Promise<Hold[]> {
  const names = namesOf(call);
  const found = await Promise.all(names.map((own) => firstUnder(spell(own), (name) => select(tx, { name }))));
  return names.map((name, index) => {
    const { version = 0, claimed = 0, acted = 0, open = "[]" } = found[index] ?? {};
    return { name, isTarget: name.startsWith("t:"), version, claimed, acted, open: stored<string[]>(open) };
  });
}

export async function take(
  tx: Transaction,
  holds: readonly Hold[],
  id: string,
  fence: number,
): Promise<void> {
  for (const { name, acted, open } of holds) {
    await rows.put(tx, {
      name,
      version: fence,
      claimed: fence,
      acted,
      open: JSON.stringify([...new Set([...open, id])]),
    });
  }
}

/** Records a settlement at `seq`. An `unknown` attempt stays open. */
export async function release(
  tx: Transaction,
  holds: readonly Hold[],
  { id, fence, status, seq }: { id: string; fence: number; status: string; seq: number },
): Promise<void> {
  const resolved = status !== "unknown";
  for (const { name, claimed, acted, open } of holds) {
    await rows.put(tx, {
      name,
      version: seq,
      claimed,
      acted: resolved && status !== "failed" ? Math.max(acted, claimed === fence ? fence : seq) : acted,
      open: JSON.stringify(resolved ? open.filter((other) => other !== id) : open),
    });
  }
}
