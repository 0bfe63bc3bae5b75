import { type CallRecord, digestOf, type Json, sha256Hex } from "@sprag/core";
import { firstUnder, indexable, type Session } from "../statement.js";
import { table } from "../table.js";
import type { Transaction } from "../transaction.js";

const rows = table("operations");

const select = rows.selecting(["mission", "key"], (query) => query.select(["fingerprint", "attempt_id"]));

/** What a name means in a mission: one effect, and its latest attempt if there has been one. */
export interface Operation {
  /** It is empty once the operation has been erased. */
  readonly fingerprint: string;
  readonly attemptId?: string;
}

// `indexable` puts only a hash after a "#", so no key has one of the other names.

/** The name of the operation that a host has given a key. */
export const byKey = (key: string): string => indexable(key);

/** The name of the operation that a framework has given an id. With anything else changed, it is another. */
export function byCall({ callId, actor, tool, server, args }: CallRecord): string {
  return `#call:${digestOf({ callId, actor, tool, server, args })}`;
}

/** The name under which a host that has only a call's id finds its latest claim. */
export const byCallId = (callId: string): string => `#id:${sha256Hex(callId)}`;

/** The name that says that a key has adopted an attempt which was made with none. */
export const byAdoption = (attemptId: string): string => `#adopted:${attemptId}`;

/** The same among the claims with these arguments, for an id that several calls share. */
export const byCallIdAndArgs = (callId: string, args: Json): string => `#args:${digestOf([callId, args])}`;

export async function get(tx: Session, mission: string, name: string): Promise<Operation | undefined> {
  const row = await firstUnder([name, ...tx.aliases.of(name)], (key) => select(tx, { mission, key }));
  return row && { fingerprint: row.fingerprint, attemptId: row.attempt_id ?? undefined };
}

export async function bind(
  tx: Transaction,
  mission: string,
  name: string,
  operation: Operation,
): Promise<void> {
  await rows.put(tx, {
    mission,
    key: name,
    fingerprint: operation.fingerprint,
    attempt_id: operation.attemptId,
  });
}
