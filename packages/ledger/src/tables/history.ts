import type { EventBody, HistoryEvent } from "@sprag/core";
import { type Kysely, type QueryCreator, sql } from "kysely";
import type { Tables } from "../schema.js";
import { type In, statement, stored } from "../statement.js";
import { type Select, table } from "../table.js";
import type { Transaction } from "../transaction.js";

const pageOf = (query: Select<"events">, p: { after: number; limit: number }) =>
  query.selectAll().where("seq", ">", p.after).orderBy("seq").limit(p.limit);
const ofScope = table("events").selecting([], pageOf);
const ofMission = table("events").selecting(["mission"], pageOf);

/**
 * Starts a query in which `found` has the scopes, and last a null. It steps through the index from one scope to the
 * next, where `distinct` would read every event.
 */
export function withScopes(db: Kysely<Tables>): QueryCreator<Tables & { found: { scope: string | null } }> {
  return db.withRecursive("found(scope)", (step) =>
    step
      .selectFrom("events")
      .select(sql<string | null>`min(scope)`.as("scope"))
      .unionAll(
        step
          .selectFrom("found")
          .select(sql<string | null>`(select min(scope) from events where scope > found.scope)`.as("scope"))
          .where("scope", "is not", null),
      ),
  );
}

const selectScopes = statement((db, _: In) => withScopes(db).selectFrom("found").select("scope"));

/** The names of the scopes that have any history, sorted. */
export async function scopes(tx: Transaction): Promise<string[]> {
  return (await selectScopes(tx, {})).flatMap(({ scope }) => scope ?? []);
}

export async function page(
  tx: Transaction,
  { mission, after, limit }: { mission?: string; after: number; limit: number },
): Promise<HistoryEvent[]> {
  const rows = await (mission === undefined
    ? ofScope(tx, { after, limit })
    : ofMission(tx, { mission, after, limit }));
  return rows.map(({ seq, at, scope, mission: within, body }) => ({
    seq,
    at,
    scope,
    ...(within !== null && { mission: within }),
    ...stored<EventBody>(body),
  }));
}

/** The event at one place in the scope's history. */
export async function get(tx: Transaction, seq: number): Promise<HistoryEvent | undefined> {
  const [event] = await page(tx, { after: seq - 1, limit: 1 });
  return event;
}
