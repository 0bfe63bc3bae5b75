import type { Effect, HistoryEvent } from "@sprag/core";
import { usableGrant } from "@sprag/firewall";
import { attempts, denials, history, requests, type Transaction, views } from "@sprag/ledger";
import { bySeq, LIMIT, NEWEST, type Page, pageOf, seqFrom } from "./page.js";
import type { Reader } from "./reader.js";

/** An event, with the effect that it is about. */
export interface Moment {
  readonly event: HistoryEvent;
  readonly effect?: Effect;
  readonly description?: string;
  /** For a denial or a grant: it no longer stands. */
  readonly ended?: boolean;
}

export async function momentOf(reader: Reader, event: HistoryEvent): Promise<Moment> {
  const { tx, owners } = reader;
  const { effect, description } = (await callOf(tx, event)) ?? {};
  const moment = { event, effect, description };
  if (event.type === "denied") return { ...moment, ended: !(await owners.denial(event.denial.id)) };
  if (event.type === "granted")
    return { ...moment, ended: !(await usableGrant(owners, event.grant.id, tx.now)) };
  return moment;
}

async function callOf(tx: Transaction, event: HistoryEvent): Promise<Omit<Moment, "event"> | undefined> {
  if ("effect" in event) return event;
  if ("request" in event) return event.request;
  if ("denial" in event) return requests.get(tx, event.denial.requestId);
  if ("amendedRequestId" in event) return requests.get(tx, event.amendedRequestId);
  if ("requestId" in event) return requests.get(tx, event.requestId);
  if ("attemptId" in event) return (await attempts.get(tx, event.attemptId))?.claim;
  const lifted = "denialId" in event ? await denials.get(tx, event.denialId) : undefined;
  return lifted && requests.get(tx, lifted.denial.requestId);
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

export async function timeline(reader: Reader, mission: string, cursor?: string): Promise<Page<Moment>> {
  const events = await latestEvents(reader.tx, mission, { from: seqFrom(cursor, NEWEST), limit: LIMIT });
  return pageOf(events, bySeq, (event) => momentOf(reader, event));
}
