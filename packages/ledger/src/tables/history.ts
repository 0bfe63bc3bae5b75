import type { EventBody, HistoryEvent } from "@sprag/core";
import { sql } from "kysely";
import { type In, statement, stored } from "../statement.js";
import { type Select, table } from "../table.js";
import type { Transaction } from "../transaction.js";

const pageOf = (query: Select<"events">, p: { after: number; limit: number }) =>
  query.selectAll().where("seq", ">", p.after).orderBy("seq").limit(p.limit);
const ofScope = table("events").selecting([], pageOf);
const ofMission = table("events").selecting(["mission"], pageOf);

// It steps through the index from one scope to the next. `distinct` would read every event.
const selectScopes = statement((db, _: In) =>
  db
    .withRecursive("found(scope)", (step) =>
      step
        .selectFrom("events")
        .select(sql<string | null>`min(scope)`.as("scope"))
        .unionAll(
          step
            .selectFrom("found")
            .select(sql<string | null>`(select min(scope) from events where scope > found.scope)`.as("scope"))
            .where("scope", "is not", null),
        ),
    )
    .selectFrom("found")
    .select("scope"),
);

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
