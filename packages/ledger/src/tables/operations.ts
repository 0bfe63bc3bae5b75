import { asInserted, type In, indexable, type Session, statement } from "../statement.js";
import type { Transaction } from "../transaction.js";

const select = statement((db, p: In<{ mission: string; key: string }>) =>
  db
    .selectFrom("operations")
    .select(["fingerprint", "attempt_id"])
    .where("scope", "=", p.scope)
    .where("mission", "=", p.mission)
    .where("key", "=", p.key),
);

const upsert = statement(
  (db, p: In<{ mission: string; key: string; fingerprint: string; attemptId?: string }>) =>
    db
      .insertInto("operations")
      .values({
        scope: p.scope,
        mission: p.mission,
        key: p.key,
        fingerprint: p.fingerprint,
        attempt_id: p.attemptId,
      })
      .onConflict((conflict) =>
        conflict.columns(["scope", "mission", "key"]).doUpdateSet(asInserted("attempt_id")),
      ),
);

/** What a key means in a mission: one effect, and its latest attempt if there has been one. */
export interface Operation {
  readonly fingerprint: string;
  readonly attemptId?: string;
}

export async function get(tx: Session, mission: string, key: string): Promise<Operation | undefined> {
  const [row] = await select(tx, { mission, key: indexable(key) });
  return row && { fingerprint: row.fingerprint, attemptId: row.attempt_id ?? undefined };
}

export async function bind(
  tx: Transaction,
  mission: string,
  key: string,
  operation: Operation,
): Promise<void> {
  await upsert(tx, { mission, key: indexable(key), ...operation });
}
