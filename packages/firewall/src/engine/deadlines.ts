import { escalationsOf, isOpenRequest } from "@sprag/core";
import { deadlines, requests, type Transaction, WHOLE_LEDGER } from "@sprag/ledger";
import type { Engine } from "./engine.js";

/** It bounds how long one transaction holds its scope's lock. */
const REQUESTS_A_COMMIT = 100;

/** Writes the events of what has fallen due for one request. All of it has held since it fell due, recorded or not. */
export async function recordDue(tx: Transaction, id: string): Promise<void> {
  const [request, escalatesAt, endsAt] = await Promise.all([
    requests.get(tx, id),
    deadlines.get(tx, id, "escalation"),
    deadlines.get(tx, id, "end"),
  ]);
  if (!request || endsAt === undefined) return;
  if (escalatesAt !== undefined && escalatesAt <= tx.now) {
    const coming = escalationsOf(request).filter(({ at }) => at >= escalatesAt);
    const until = request.status === "pending" ? tx.now : (request.answer?.at ?? endsAt);
    const to = [...new Set(coming.flatMap(({ at, to }) => (at <= until ? to : [])))];
    if (to.length > 0) await tx.append(request.mission, { type: "escalated", requestId: id, to });
    const next = coming.find(({ at }) => at > tx.now);
    await (next ? deadlines.set(tx, id, "escalation", next.at) : deadlines.clear(tx, id, "escalation"));
  }
  if (!isOpenRequest(request)) await requests.recordRunOut(tx, request);
}

/** Does so for every request, in one scope or in all. With nothing due, it takes no lock. */
export async function recordAllDue(engine: Engine, only: string | undefined): Promise<void> {
  const kinds = ["escalation", "end"] as const;
  const scopes =
    only === undefined ? await engine.read(WHOLE_LEDGER, (tx) => deadlines.scopesWithDue(tx, kinds)) : [only];
  for (const scope of scopes) {
    const due = await engine.read(scope, (tx) => Promise.all(kinds.map((kind) => deadlines.due(tx, kind))));
    const ids = [...new Set(due.flat().map(({ requestId }) => requestId))];
    for (let from = 0; from < ids.length; from += REQUESTS_A_COMMIT) {
      await engine.write(scope, async (tx) => {
        for (const id of ids.slice(from, from + REQUESTS_A_COMMIT)) await recordDue(tx, id);
      });
    }
  }
}
