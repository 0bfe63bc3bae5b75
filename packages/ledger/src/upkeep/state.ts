import { isObject, listOf, type WithParts } from "@sprag/core";
import { type Kysely, sql } from "kysely";
import { KEYS, type Tables } from "../schema.js";
import { IS_OPEN } from "../tables/attempts.js";
import { namesOf } from "../tables/targets.js";
import { type Evidence, type Faults, fieldsOf, inScope, isEvent } from "./evidence.js";
import { rowsOf } from "./rows.js";

const ATTEMPT_KEY = ["a.id", "a.scope"];

function withClaims(db: Kysely<Tables>) {
  return db
    .selectFrom("attempts as a")
    .leftJoin("events as c", (join) =>
      join.onRef("c.scope", "=", "a.scope").onRef("c.seq", "=", "a.claim_seq"),
    )
    .select(["a.scope", "a.id", "c.body as claim"]);
}

/** The events of a type that no row points at, in a table where each should have one. */
async function* unrecorded(
  db: Kysely<Tables>,
  type: "claimed" | "denied",
  table: "attempts" | "denials",
  column: string,
): Faults {
  const lost = await db
    .selectFrom("events as e")
    .select(["e.scope", "e.seq"])
    .where(isEvent(type))
    .except(db.selectFrom(table).select(["scope", sql.ref<number>(column).as("seq")]))
    .limit(100)
    .execute();
  for (const { scope, seq } of lost)
    yield inScope(scope, `what was ${type} at ${seq} is not among the ${table}`);
}

/** Attempts say what history says. */
export async function* checkAttempts({ db }: Evidence): Faults {
  const attempts = withClaims(db)
    .leftJoin("events as s", (join) =>
      join.onRef("s.scope", "=", "a.scope").onRef("s.seq", "=", "a.settle_seq"),
    )
    .select(["a.status", "s.body as settlement"]);
  for await (const { scope, id, status, claim, settlement } of rowsOf(attempts, ATTEMPT_KEY)) {
    if (fieldsOf(claim).attemptId !== id) yield inScope(scope, `the attempt ${id} has no claim in history`);
    const recorded = fieldsOf(settlement);
    // Only an attempt that ended `unknown` can be running again.
    const agrees =
      recorded.attemptId === id && recorded.status === (status === "running" ? "unknown" : status);
    if (!agrees && !(status === "running" && settlement === null))
      yield inScope(scope, `the attempt ${id} is ${status}, and history does not say so`);
  }
  yield* unrecorded(db, "claimed", "attempts", "claim_seq");
}

/** Targets and fingerprints are held by exactly the attempts that are open on them. */
export async function* checkHolds({ db }: Evidence): Faults {
  const due = new Map<string, string>();
  for await (const { scope, id, claim } of rowsOf(withClaims(db).where(IS_OPEN), ATTEMPT_KEY)) {
    const { effect, parts } = fieldsOf(claim);
    // A claim that cannot be read is another check's fault.
    if (![effect, ...listOf(parts)].every((one) => isObject(one) && Array.isArray(one.targets))) continue;
    for (const name of namesOf({ effect, parts: parts && listOf(parts) } as WithParts))
      due.set(
        JSON.stringify([scope, name, id]),
        inScope(scope, `the open attempt ${id} does not hold ${name}`),
      );
  }
  const held = db.selectFrom("targets").select(["scope", "name", "open"]).where("open", "<>", "[]");
  for await (const { scope, name, open } of rowsOf(held, KEYS.targets)) {
    const { ids } = fieldsOf(`{"ids":${open}}`);
    for (const id of Array.isArray(ids) ? ids : [open]) {
      if (!due.delete(JSON.stringify([scope, name, id])))
        yield inScope(scope, `${name} is held by ${id}, which is not open on it`);
    }
  }
  yield* due.values();
}

/** Each limit's running total is the sum of its entries. */
export async function* checkTotals({ db }: Evidence): Faults {
  const counter = (name: string, key: string) =>
    `the limit ${JSON.stringify(name)} for ${JSON.stringify(key)}`;
  const totals = db
    .selectFrom("limit_totals as t")
    .select(["scope", "name", "key", "total"])
    .select((eb) =>
      eb
        .selectFrom("limit_entries as e")
        .select(sql<number>`coalesce(sum(amount), 0)`.as("sum"))
        .whereRef("e.scope", "=", "t.scope")
        .whereRef("e.name", "=", "t.name")
        .whereRef("e.key", "=", "t.key")
        .whereRef("e.at", ">", "t.since")
        .as("sum"),
    );
  for await (const { scope, name, key, total, sum } of rowsOf(totals, KEYS.limit_totals)) {
    if (total !== sum)
      yield inScope(scope, `${counter(name, key)} has the total ${total}, and its entries add up to ${sum}`);
  }
  const untotalled = await db
    .selectFrom("limit_entries")
    .select(["scope", "name", "key"])
    .except(db.selectFrom("limit_totals").select(["scope", "name", "key"]))
    .limit(100)
    .execute();
  for (const { scope, name, key } of untotalled)
    yield inScope(scope, `${counter(name, key)} has entries and no total`);
}

/** Every denial that was given is kept, and can be found by a call for as long as it stands. */
export async function* checkDenials({ db }: Evidence): Faults {
  yield* unrecorded(db, "denied", "denials", "seq");
  const standing = db.selectFrom("denials").select(["scope", "seq"]).where("lifted", "=", 0);
  const filed = db.selectFrom("denial_keys").select(["scope", "seq"]);
  for (const { scope, seq } of await standing.except(filed).limit(100).execute())
    yield inScope(scope, `the denial at ${seq} stands, and no call would find it`);
  for (const { scope, seq } of await filed.except(standing).limit(100).execute())
    yield inScope(scope, `calls look up the denial at ${seq}, which does not stand`);
}
