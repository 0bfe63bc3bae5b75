// Keys of the rows that an owner's lists show, a page at a time. The rows themselves come from their own tables.
import { type Kysely, type SqlBool, sql } from "kysely";
import type { Tables } from "../schema.js";
import { type In, statement } from "../statement.js";
import type { Transaction } from "../transaction.js";
import { IS_OPEN } from "./attempts.js";
import { NOT_REVOKED } from "./grants.js";

/** At most `limit` rows, starting with the one at `from`. */
export interface Range<Position = number> {
  readonly from: Position;
  readonly limit: number;
}

// Written out, because a partial index is used only by a query with the same literal condition.
const IS_MISMATCH = sql<SqlBool>`status = 'mismatch'`;

/** The requests that wait, oldest first. */
export const pending = statement((db, p: In<Range>) =>
  db
    .selectFrom("requests")
    .select(["id", "seq"])
    .where("status", "=", "pending")
    .where("scope", "=", p.scope)
    .where("seq", ">=", p.from)
    .orderBy("seq")
    .limit(p.limit),
);

const attemptsBackFrom = (db: Kysely<Tables>, p: In<Range>) =>
  db
    .selectFrom("attempts")
    .select(["id", "claim_seq as seq"])
    .where("scope", "=", p.scope)
    .where("claim_seq", "<=", p.from)
    .orderBy("claim_seq", "desc")
    .limit(p.limit);

/** The attempts that are `unknown` or have lost their worker, newest first. */
export const unresolved = statement((db, p: In<Range & { now: number }>) =>
  attemptsBackFrom(db, p)
    .where(IS_OPEN)
    .where((eb) => eb.or([eb("status", "=", "unknown"), eb("lease_until", "<=", p.now)])),
);

/** The mismatches that no owner has reviewed, newest first. */
export const mismatches = statement((db, p: In<Range>) =>
  attemptsBackFrom(db, p)
    .where(IS_MISMATCH)
    .where(({ not, exists }) =>
      not(
        exists(
          db
            .selectFrom("reviews")
            .select("attempt_id")
            .where("scope", "=", p.scope)
            .where("attempt_id", "=", sql.ref<string>("attempts.id")),
        ),
      ),
    ),
);

/** The denials that stand, newest first. */
export const denials = statement((db, p: In<Range>) =>
  db
    .selectFrom("denials")
    .select(["id", "seq"])
    .where("scope", "=", p.scope)
    .where("seq", "<=", p.from)
    .where("lifted", "=", 0)
    .orderBy("seq", "desc")
    .limit(p.limit),
);

/** The grants that are neither revoked nor past their time, newest first. */
export const grants = statement((db, p: In<Range & { now: number }>) =>
  db
    .selectFrom("grants")
    .select(["id", "seq"])
    .where("scope", "=", p.scope)
    .where(NOT_REVOKED)
    .where("ends_at", ">", p.now)
    .where("seq", "<=", p.from)
    .orderBy("seq", "desc")
    .limit(p.limit),
);

/** The places in history of a mission's events, newest first. */
export const eventsOf = statement((db, p: In<Range & { mission: string }>) =>
  db
    .selectFrom("events")
    .select("seq")
    .where("mission", "=", p.mission)
    .where("scope", "=", p.scope)
    .where("seq", "<=", p.from)
    .orderBy("seq", "desc")
    .limit(p.limit),
);

// An expression, so that no planner groups by walking the whole index of missions.
const MISSION = sql<string>`mission || ''`;

/** The missions of the events after `after`, the one that was last active first. */
export const missionsSince = statement((db, p: In<{ after: number; limit: number }>) =>
  db
    .selectFrom("events")
    .select(MISSION.as("name"))
    .where("scope", "=", p.scope)
    .where("seq", ">", p.after)
    .where(MISSION, "is not", null)
    .groupBy(MISSION)
    .orderBy(sql`max(seq)`, "desc")
    .limit(p.limit),
);

const missionAt = (bound: ">=" | ">") =>
  statement((db, p: In<{ name: string }>) =>
    db
      .selectFrom("events")
      .select("mission")
      .where("mission", bound, p.name)
      // An expression, so that no planner reads the whole scope by its primary key and sorts it.
      .where(sql<string>`scope || ''`, "=", p.scope)
      .orderBy("mission")
      .limit(1),
  );
const [missionFrom, missionAfter] = [missionAt(">="), missionAt(">")];

/** Missions in order of name. It steps through the index from one to the next: `distinct` would read every event. */
export async function missions(tx: Transaction, { from, limit }: Range<string>): Promise<string[]> {
  const names: string[] = [];
  while (names.length < limit) {
    const last = names.at(-1);
    const [row] = await (last === undefined
      ? missionFrom(tx, { name: from })
      : missionAfter(tx, { name: last }));
    if (!row?.mission) break;
    names.push(row.mission);
  }
  return names;
}

const insertReview = statement((db, p: In<{ attemptId: string }>) =>
  db
    .insertInto("reviews")
    .values({ scope: p.scope, attempt_id: p.attemptId })
    .onConflict((conflict) => conflict.doNothing())
    .returning("attempt_id"),
);

/** Takes a mismatch off the list of `mismatches`. It returns false when it was off already. */
export async function markReviewed(tx: Transaction, attemptId: string): Promise<boolean> {
  return (await insertReview(tx, { attemptId })).length > 0;
}
