// Keys of the rows that an owner's lists show, a page at a time. The rows themselves come from their own tables.
import { type SqlBool, sql } from "kysely";
import { type In, statement } from "../statement.js";
import { type Select, table } from "../table.js";
import type { Transaction } from "../transaction.js";
import { IS_OPEN, lapsedBy } from "./attempts.js";
import { NOT_REVOKED } from "./grants.js";
import * as requests from "./requests.js";

/** At most `limit` rows, starting with the one at `from`. */
export interface Range<Position = number> {
  readonly from: Position;
  readonly limit: number;
}

// Written out, because a partial index is used only by a query with the same literal condition.
const IS_MISMATCH = sql<SqlBool>`status = 'mismatch'`;

const reviews = table("reviews");

/** The requests that wait, oldest first. */
export const pending = table("requests").selecting([], (query, p: In<Range & { now: number }>, db) => {
  const end = table("deadlines")
    .from(db, p)
    .select("due_at")
    .where("request_id", "=", sql.ref<string>("requests.id"));
  return query
    .select(["id", "seq"])
    .where("status", "=", "pending")
    .where("seq", ">=", p.from)
    .where(({ not, exists }) => not(exists(end.where("kind", "=", "end").where("due_at", "<=", p.now))))
    .orderBy("seq")
    .limit(p.limit);
});

/** The ids of the open requests that are filed under a key from `from` to `to`. */
export const requestsUnder = table("request_keys").selecting(
  [],
  (query, p: { from: string; to: string; limit: number }) =>
    query.select("request_id as id").where("key", ">=", p.from).where("key", "<=", p.to).limit(p.limit),
);

/** One request of a mission that waits, if there is any. */
export const pendingIn = table("requests").selecting(["mission"], (query, p: In<{ now: number }>, db) => {
  const end = table("deadlines").from(db, p).select("due_at").where("kind", "=", "end");
  return (
    query
      .select("id")
      .where(requests.IS_OPEN)
      // An expression, so that no planner reads the scope's waiting requests by their status.
      .where(sql<string>`status || ''`, "=", "pending")
      .where(end.where("request_id", "=", sql.ref<string>("requests.id")), ">", p.now)
      .limit(1)
  );
});

/** The runs that may repair a run: those in a range whose records fit a pattern. */
export const repairs = table("runs").selecting(
  [],
  (query, p: { after: number; last: number; pattern: string }) =>
    query
      .select("id")
      .where("number", ">", p.after)
      .where("number", "<=", p.last)
      .where("body", "like", p.pattern)
      .orderBy("number"),
);

const attemptsBackFrom = (query: Select<"attempts">, p: Range) =>
  query
    .select(["id", "claim_seq as seq"])
    .where("claim_seq", "<=", p.from)
    .orderBy("claim_seq", "desc")
    .limit(p.limit);

const selectUnresolved = table("attempts").selecting([], (query, p: Range & { lapsedBy: number }) =>
  attemptsBackFrom(query, p)
    .where(IS_OPEN)
    .where((eb) => eb.or([eb("status", "=", "unknown"), eb("lease_until", "<=", p.lapsedBy)])),
);

/** The attempts that are `unknown` or have lost their worker, newest first. */
export function unresolved(tx: Transaction, { from, limit }: Range): ReturnType<typeof selectUnresolved> {
  return selectUnresolved(tx, { from, limit, lapsedBy: lapsedBy(tx) });
}

/** The mismatches that no owner has reviewed, newest first. */
export const mismatches = table("attempts").selecting([], (query, p: In<Range>, db) => {
  const review = reviews
    .from(db, p)
    .select("attempt_id")
    .where("attempt_id", "=", sql.ref<string>("attempts.id"));
  return attemptsBackFrom(query, p)
    .where(IS_MISMATCH)
    .where(({ not, exists }) => not(exists(review)));
});

/** The denials that stand, newest first. */
export const denials = table("denials").selecting([], (query, p: Range) =>
  query
    .select(["id", "seq"])
    .where("seq", "<=", p.from)
    .where("lifted", "=", 0)
    .orderBy("seq", "desc")
    .limit(p.limit),
);

/** The grants that are neither revoked nor past their time, newest first. */
export const grants = table("grants").selecting([], (query, p: Range & { now: number }) =>
  query
    .select(["id", "seq"])
    .where(NOT_REVOKED)
    .where("ends_at", ">", p.now)
    .where("seq", "<=", p.from)
    .orderBy("seq", "desc")
    .limit(p.limit),
);

/** The places in history of a mission's events, newest first. */
export const eventsOf = table("events").selecting(["mission"], (query, p: Range) =>
  query.select("seq").where("seq", "<=", p.from).orderBy("seq", "desc").limit(p.limit),
);

// An expression, so that no planner groups by walking the whole index of missions.
const MISSION = sql<string>`mission || ''`;

/** The missions of the events after `after`, the one that was last active first. */
export const missionsSince = table("events").selecting([], (query, p: { after: number; limit: number }) =>
  query
    .select(MISSION.as("name"))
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

const selectMismatchedScopes = statement((db, _: In) => {
  const review = db
    .selectFrom("reviews")
    .select("attempt_id")
    .where(sql<SqlBool>`(scope, attempt_id) = (attempts.scope, attempts.id)`);
  return db
    .selectFrom("attempts")
    .select("scope")
    .distinct()
    .where(IS_MISMATCH)
    .where(({ not, exists }) => not(exists(review)));
});

/** The scopes that have a mismatch which no owner has reviewed. */
export async function scopesWithMismatches(tx: Transaction): Promise<string[]> {
  return (await selectMismatchedScopes(tx, {})).map(({ scope }) => scope);
}

/** Takes a mismatch, or an open breaker, off the list of what needs attention. It returns false when it was off already. */
export function markReviewed(tx: Transaction, id: string): Promise<boolean> {
  return reviews.tryInsert(tx, { attempt_id: id });
}

export async function isReviewed(tx: Transaction, id: string): Promise<boolean> {
  return (await reviews.get(tx, { attempt_id: id })) !== undefined;
}
