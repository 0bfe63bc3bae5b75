import type { Keyed } from "@sprag/core";
import { sql } from "kysely";
import { type In, indexable, statement, stored } from "../statement.js";
import { table } from "../table.js";
import type { Transaction } from "../transaction.js";

const rows = table("blocks");

const upsert = rows.upserting((conflict, p) =>
  conflict.doUpdateSet((eb) => ({
    total: eb("blocks.total", "+", 1),
    streak: eb("blocks.streak", "+", 1),
    seq: p.seq,
    missing: p.missing,
  })),
);
const selectStreak = rows.selecting(["mission", "effect", "code", "name"], (query) => query.select("streak"));
const endStreaks = rows.updating(["mission", "effect"], (query) =>
  query.set({ streak: 0 }).where("streak", ">", 0),
);
const selectOfPolicy = rows.selecting(["mission"], (query) =>
  query.select(["code", "name", "seq", "missing"]).where("code", "in", ["rule", "precondition"]),
);
const selectStats = statement((db, p: In) =>
  db
    .selectFrom(
      rows
        .from(db, p)
        .select(["code", "name", sql<number>`sum(total)`.as("total"), sql<number>`max(streak)`.as("streak")])
        .groupBy(["code", "name", "mission"])
        .as("missions"),
    )
    .select([
      "code",
      "name",
      sql<number>`cast(sum(total) as bigint)`.as("blocks"),
      sql<number>`count(*)`.as("missions"),
      sql<number>`count(*) filter (where streak = 0)`.as("recovered"),
    ])
    .groupBy(["code", "name"]),
);

/** One cause of one block. `missing` are the instances of a state that did not hold. */
export interface Cause {
  readonly code: string;
  readonly name: string;
  readonly missing: readonly Keyed[];
}

/**
 * Counts the causes of the block that will be the next event, and returns how many blocks in a row the first cause has
 * now given this type of effect.
 */
export async function count(
  tx: Transaction,
  mission: string,
  type: string,
  causes: readonly Cause[],
): Promise<number> {
  const effect = indexable(type);
  const seq = tx.nextSeq;
  const [first] = causes;
  const [before] = first ? await selectStreak(tx, { mission, effect, ...first }) : [];
  for (const { code, name, missing } of causes)
    await upsert(tx, {
      mission,
      effect,
      code,
      name,
      total: 1,
      streak: 1,
      seq,
      missing: JSON.stringify(missing),
    });
  return (before?.streak ?? 0) + 1;
}

/** Notes that an effect of this type has now gone through. */
export async function recover(tx: Transaction, mission: string, effect: string): Promise<void> {
  await endStreaks(tx, { mission, effect: indexable(effect) });
}

/** The mission's blocks by a rule or for a missing state, each at the latest place where it happened. */
export async function byPolicy(tx: Transaction, mission: string): Promise<(Cause & { seq: number })[]> {
  return (await selectOfPolicy(tx, { mission })).map((row) => ({
    ...row,
    missing: stored<Keyed[]>(row.missing),
  }));
}

/** For each cause: its blocks, the missions that met it, and those in which all that it blocked later went through. */
export function stats(
  tx: Transaction,
): Promise<readonly { code: string; name: string; blocks: number; missions: number; recovered: number }[]> {
  return selectStats(tx, {});
}
