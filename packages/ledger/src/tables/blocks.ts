import { type Effect, ERASED, type Keyed, type Reason } from "@sprag/core";
import { type SqlBool, sql } from "kysely";
import { aliasOf, type In, indexable, statement, stored } from "../statement.js";
import { table } from "../table.js";
import type { Transaction } from "../transaction.js";

const rows = table("blocks");
const calls = table("blocked_calls");

/** Stands in place of a type of effect, for the blocks that observe mode only noted. No type has this name. */
const OBSERVED = "";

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
  query
    .select(["code", "name", "seq", "missing"])
    .where((eb) =>
      eb.or([eb("code", "in", ["rule", "origin", "precondition"]), eb("name", "=", "own-files")]),
    )
    .where("effect", "<>", OBSERVED),
);
const selectCauses = rows.selecting(["mission"], (query) =>
  query.select(["code", "name", "seq"]).where("effect", "<>", OBSERVED).orderBy("seq"),
);
const selectStats = statement((db, p: In) => {
  const stillBlocked = calls
    .from(db, p)
    .select("scope")
    .where(sql<SqlBool>`(mission, code, name) = (missions.mission, missions.code, missions.name)`);
  return db
    .selectFrom(
      rows
        .from(db, p)
        .select([
          "code",
          "name",
          "mission",
          sql<number>`sum(total)`.as("total"),
          sql<number>`max(streak)`.as("streak"),
        ])
        .select(sql<number>`coalesce(sum(total) filter (where effect = ''), 0)`.as("observed"))
        .groupBy(["code", "name", "mission"])
        .as("missions"),
    )
    .select([
      "code",
      "name",
      sql<number>`cast(sum(total) as bigint)`.as("blocks"),
      sql<number>`cast(sum(observed) as bigint)`.as("observed"),
      sql<number>`count(*)`.as("missions"),
      sql<number>`count(*) filter (where streak = 0 and not exists ${stillBlocked})`.as("recovered"),
    ])
    .groupBy(["code", "name"]);
});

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
  { type, fingerprint }: { readonly type: string; readonly fingerprint?: string },
  causes: readonly Cause[],
): Promise<number> {
  const effect = indexable(type);
  const [first] = causes;
  const [before] = first ? await selectStreak(tx, { mission, effect, ...first }) : [];
  await add(tx, mission, effect, causes);
  if (fingerprint !== undefined)
    for (const { code, name } of causes) await calls.insertIfAbsent(tx, { mission, fingerprint, code, name });
  return (before?.streak ?? 0) + 1;
}

/** Counts the causes of a block that observe mode did not enforce. No decision reads them. */
export function countObserved(tx: Transaction, mission: string, causes: readonly Cause[]): Promise<void> {
  return add(tx, mission, OBSERVED, causes);
}

async function add(
  tx: Transaction,
  mission: string,
  effect: string,
  causes: readonly Cause[],
): Promise<void> {
  const seq = tx.nextSeq;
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
}

/** Notes that an effect has now gone through. */
export async function recover(
  tx: Transaction,
  mission: string,
  { type, fingerprint }: Effect,
): Promise<void> {
  await endStreaks(tx, { mission, effect: indexable(type) });
  await calls.remove(tx, { mission, fingerprint });
}

/**
 * Erases what a block, or with no `effect` one that observe mode noted, has left of its call. The states that it
 * lacked give way to one that can never hold, so that it counts for the whole mission.
 */
export async function erase(
  tx: Transaction,
  mission: string,
  effect: Effect | undefined,
  reasons: readonly Reason[],
): Promise<void> {
  for (const { code, name = "" } of reasons) {
    if (code === "precondition") {
      const missing = JSON.stringify([{ name, key: ERASED }]);
      await rows.update(
        tx,
        { mission, effect: effect ? indexable(effect.type) : OBSERVED, code, name },
        { missing },
      );
    }
    const call = effect && { mission, fingerprint: effect.fingerprint, code, name };
    if (!call || !(await calls.get(tx, call))) continue;
    await calls.remove(tx, call);
    await calls.insertIfAbsent(tx, { ...call, fingerprint: aliasOf(tx, call.fingerprint) });
  }
}

/** The mission's blocks by a rule, for the firewall's own files or for a missing state, each at the latest place where it happened. */
export async function byPolicy(tx: Transaction, mission: string): Promise<(Cause & { seq: number })[]> {
  return (await selectOfPolicy(tx, { mission })).map((row) => ({
    ...row,
    missing: stored<Keyed[]>(row.missing),
  }));
}

/** All that has blocked in a mission, each at the latest place where it did. */
export function causes(tx: Transaction, mission: string): ReturnType<typeof selectCauses> {
  return selectCauses(tx, { mission });
}

/** For each cause: its blocks, the missions that met it, and those in which all that it blocked later went through. */
export function stats(tx: Transaction): ReturnType<typeof selectStats> {
  return selectStats(tx, {});
}
