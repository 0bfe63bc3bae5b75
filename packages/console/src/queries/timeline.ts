import type { Effect, HistoryEvent } from "@sprag/core";
import { attempts, denials, history, requests, type Transaction, views } from "@sprag/ledger";
import { bySeq, LIMIT, NEWEST, type Page, pageOf, seqFrom } from "./page.js";

/** An event, with the effect that it is about. */
export interface Moment {
  readonly event: HistoryEvent;
  readonly effect?: Effect;
}

export async function momentOf(tx: Transaction, event: HistoryEvent): Promise<Moment> {
  return { event, effect: await effectOf(tx, event) };
}

async function effectOf(tx: Transaction, event: HistoryEvent): Promise<Effect | undefined> {
  if ("effect" in event) return event.effect;
  if ("request" in event) return event.request.effect;
  if ("denial" in event) return event.denial.effect;
  if ("requestId" in event) return (await requests.get(tx, event.requestId))?.effect;
  if ("attemptId" in event) return (await attempts.get(tx, event.attemptId))?.claim.effect;
  if ("denialId" in event) return (await denials.get(tx, event.denialId))?.denial.effect;
  return undefined;
}

/** A mission's last `limit` events up to `from`, newest first. */
export async function latestEvents(
  tx: Transaction,
  mission: string,
  range: views.Range,
): Promise<HistoryEvent[]> {
  const places = await views.eventsOf(tx, { mission, ...range });
  const oldest = places.at(-1);
  if (!oldest) return [];
  return (await history.page(tx, { mission, after: oldest.seq - 1, limit: places.length })).reverse();
}

export async function timeline(tx: Transaction, mission: string, cursor?: string): Promise<Page<Moment>> {
  const events = await latestEvents(tx, mission, { from: seqFrom(cursor, NEWEST), limit: LIMIT });
  return pageOf(events, bySeq, (event) => momentOf(tx, event));
}
