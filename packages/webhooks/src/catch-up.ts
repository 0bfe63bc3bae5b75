import type { ApprovalRequest, HistoryEvent } from "@sprag/core";
import type { LedgerAccess } from "@sprag/firewall";
import { cursors, history, requests, type Transaction, WHOLE_LEDGER } from "@sprag/ledger";
import { topicOf, type WebhookEvent } from "./events.js";

/** One endpoint's wish for one type of event. Each has its own cursors, so that no notifier skips another's events. */
export interface Subscription {
  readonly type: WebhookEvent;
  readonly consumer: string;
}

export const PAGE_SIZE = 200;
/** Enough to share commits, and few enough to leave the store to calls. */
const SCOPES_AT_ONCE = 16;

export function subscriptionTo(type: WebhookEvent, endpoint: string): Subscription {
  return { type, consumer: type === "request.pending" ? endpoint : `${endpoint}:${type}` };
}

export async function inEachScope(
  scopes: readonly string[],
  work: (scope: string) => Promise<void>,
): Promise<void> {
  for (let from = 0; from < scopes.length; from += SCOPES_AT_ONCE) {
    const results = await Promise.allSettled(scopes.slice(from, from + SCOPES_AT_ONCE).map(work));
    for (const result of results) if (result.status === "rejected") throw result.reason;
  }
}

/** Gives the subscriptions that are new a cursor in one scope, or in each that the ledger has so far. */
export async function subscribe(
  ledger: LedgerAccess,
  only: string | undefined,
  subscriptions: readonly Subscription[],
): Promise<void> {
  const isKnown = (tx: Transaction, { consumer }: Subscription) =>
    only === undefined
      ? cursors.followsAllScopes(tx, consumer)
      : cursors.position(tx, consumer).then((seq) => seq !== undefined);
  const scopes = await ledger.read(only ?? WHOLE_LEDGER, async (tx) => {
    if ((await Promise.all(subscriptions.map((one) => isKnown(tx, one)))).every(Boolean)) return undefined;
    return only === undefined ? history.scopes(tx) : [only];
  });
  if (!scopes) return;
  await inEachScope(scopes, (scope) =>
    ledger.write(scope, async (tx) => {
      for (const subscription of subscriptions) await start(tx, subscription);
    }),
  );
  if (only !== undefined) return;
  await ledger.write(WHOLE_LEDGER, async (tx) => {
    for (const { consumer } of subscriptions) await cursors.followAllScopes(tx, consumer);
  });
}

/** A new consumer starts from what waits now. A scope that appeared after it began to follow all is read whole. */
async function start(tx: Transaction, { type, consumer }: Subscription): Promise<void> {
  if ((await cursors.position(tx, consumer)) !== undefined) return;
  if (await cursors.followsAllScopes(tx, consumer)) return cursors.moveTo(tx, consumer, 0);
  const seq = tx.nextSeq - 1;
  const waiting = type === "request.pending" ? await requests.withStatus(tx, "pending") : [];
  for (const request of waiting) await postPending(tx, consumer, request, seq);
  await cursors.moveTo(tx, consumer, seq);
}

/** Turns a scope's new events into notices. The cursors and their notices move in one commit, so that a crash loses none. */
export async function catchUp(
  ledger: LedgerAccess,
  scope: string,
  subscriptions: readonly Subscription[],
): Promise<void> {
  const positionOf = async (tx: Transaction, consumer: string) => (await cursors.position(tx, consumer)) ?? 0;
  for (let more = true; more; ) {
    const events = await ledger.read(scope, async (tx) => {
      const positions = await Promise.all(subscriptions.map(({ consumer }) => positionOf(tx, consumer)));
      return history.page(tx, { after: Math.min(...positions), limit: PAGE_SIZE });
    });
    const last = events.at(-1);
    if (!last) return;
    await ledger.write(scope, async (tx) => {
      for (const subscription of subscriptions) {
        const after = await positionOf(tx, subscription.consumer);
        for (const event of events) if (event.seq > after) await post(tx, subscription, event);
        if (last.seq > after) await cursors.moveTo(tx, subscription.consumer, last.seq);
      }
    });
    more = events.length === PAGE_SIZE;
  }
}

async function post(tx: Transaction, { type, consumer }: Subscription, event: HistoryEvent): Promise<void> {
  const topic = topicOf(event);
  if (topic?.type !== type) return;
  const { seq } = event;
  if (event.type === "requested") return postPending(tx, consumer, event.request, seq);
  await cursors.post(tx, { consumer, subject: `${event.type}${seq}_${topic.id}`, digest: "", seq });
}

/** It is filed under its request, so that a new wording takes the place of one that has not been sent. */
function postPending(
  tx: Transaction,
  consumer: string,
  { id, digest }: ApprovalRequest,
  seq: number,
): Promise<void> {
  return cursors.post(tx, { consumer, subject: id, digest, seq });
}
