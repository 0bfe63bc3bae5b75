import { type HistoryEvent, isObject, sameJson } from "@sprag/core";
import { KEYS } from "../schema.js";
import { type Evidence, type Faults, fieldsOf, inScope } from "./evidence.js";
import { rowsOf } from "./rows.js";

/** What owners did is signed by them, and the rows of grants and approvals say no more than history does. */
export async function* checkOwners(evidence: Evidence): Faults {
  const { db, ledgerId, auditOwners } = evidence;
  if (!auditOwners) return;
  const ownerSets = await db.selectFrom("owner_sets").selectAll().orderBy("seq").execute();
  // Only a process that knows of signed owners marks its claims.
  const marked = await db
    .selectFrom("marks")
    .select(["scope", db.fn.min("seq").as("seq")])
    .where("subject", "like", '["claimed",%')
    .groupBy("scope")
    .execute();
  const pinnedBy = new Map(marked.map(({ scope, seq }) => [scope, seq]));
  const approvals = new Set<string>();

  async function* history() {
    for await (const { scope, seq, at, mission, body } of rowsOf(
      db.selectFrom("events").selectAll(),
      KEYS.events,
    )) {
      const event = {
        at,
        ...(mission !== null && { mission }),
        ...fieldsOf(body),
        scope,
        seq,
      } as HistoryEvent;
      if (event.type === "approved")
        approvals.add(JSON.stringify([scope, event.requestId, event.owner, event.signed]));
      yield { event, wasPinned: seq >= (pinnedBy.get(scope) ?? Infinity) };
    }
  }
  yield* auditOwners({ ledgerId, ownerSets, history: history() });

  const approved = db.selectFrom("requests").select(["id", "scope", "body"]).where("status", "=", "approved");
  for await (const { id, scope, body } of rowsOf(approved, KEYS.requests)) {
    const given = [fieldsOf(body).approvals ?? []].flat().map(Object);
    if (
      given.length === 0 ||
      !given.every(({ owner, signed }) => approvals.has(JSON.stringify([scope, id, owner, signed])))
    )
      yield inScope(scope, `the request ${id} is approved, and history does not say so`);
  }

  const grants = db
    .selectFrom("grants as g")
    .leftJoin("events as e", (join) => join.onRef("e.scope", "=", "g.scope").onRef("e.seq", "=", "g.seq"))
    .select(["g.id", "g.scope", "g.body", "e.body as event"]);
  for await (const { id, scope, body, event } of rowsOf(grants, ["g.id", "g.scope"])) {
    const { grant } = fieldsOf(event);
    if (!isObject(grant) || !sameJson({ ...grant, uses: 0 }, { ...fieldsOf(body), uses: 0 }))
      yield inScope(scope, `the grant ${id} is not the one that history has`);
  }
}
