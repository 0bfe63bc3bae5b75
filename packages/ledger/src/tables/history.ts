import type { EventBody, HistoryEvent } from "@sprag/core";
import { type In, statement, stored } from "../statement.js";
import type { Transaction } from "../transaction.js";

const ofScope = statement((db, p: In<{ after: number; limit: number }>) =>
  db
    .selectFrom("events")
    .selectAll()
    .where("scope", "=", p.scope)
    .where("seq", ">", p.after)
    .orderBy("seq")
    .limit(p.limit),
);
const ofMission = statement((db, p: In<{ mission: string; after: number; limit: number }>) =>
  db
    .selectFrom("events")
    .selectAll()
    .where("scope", "=", p.scope)
    .where("mission", "=", p.mission)
    .where("seq", ">", p.after)
    .orderBy("seq")
    .limit(p.limit),
);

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
