import { type Firewall, type LedgerAccess, ledgerOf, type OwnerRecords } from "@sprag/firewall";
import { attempts, cursors, history, type Transaction, WHOLE_LEDGER } from "@sprag/ledger";
import { catchUp, inEachScope, PAGE_SIZE, type Subscription, subscribe } from "./catch-up.js";
import { topicOf, type WebhookEvent } from "./events.js";
import { pendingPayload, requestPayload, settledPayload, type WebhookPayload } from "./payload.js";

type Payload = WebhookPayload<WebhookEvent>;

/** One try at telling a consumer of an event. Left unfinished, it is due again when its lease ends. */
export interface Notice {
  /** The same for every try at this event. */
  readonly id: string;
  readonly payload: Payload;
  /** Counts from 1, and includes this try. */
  readonly tries: number;
  done(): Promise<void>;
  retryIn(ms: number): Promise<void>;
}

/** What an endpoint has yet to be told of. Any number of processes may share one. */
export interface Feed {
  /** Leases, one at a time, each notice that is due now. */
  due(leaseMs: number): AsyncIterable<Notice>;
}

/**
 * The feed of one scope, or of all. A cursor turns history into notices, and each notice is retried by itself. With a
 * cursor alone, one message that the endpoint always refuses would hold back every later one.
 */
export function feedOf(
  firewall: Firewall,
  only: string | undefined,
  subscriptions: readonly Subscription[],
): Feed {
  const ledger = ledgerOf(firewall);
  const consumers = subscriptions.map(({ consumer }) => consumer);

  return {
    // An idle feed only reads, so it never takes the lock that calls need. Nor does it visit each scope.
    async *due(leaseMs) {
      await subscribe(ledger, only, subscriptions);
      await ledger.recordDue(only);
      const behind =
        only === undefined
          ? await ledger.read(WHOLE_LEDGER, (tx) => cursors.scopesBehind(tx, consumers))
          : [only];
      await inEachScope(behind, (scope) => catchUp(ledger, scope, subscriptions));

      const { now, scopes } = await ledger.read(only ?? WHOLE_LEDGER, async (tx) => {
        if (only === undefined) return { now: tx.now, scopes: await cursors.scopesWithDue(tx, consumers) };
        return { now: tx.now, scopes: (await firstDue(tx, subscriptions, tx.now)) ? [only] : [] };
      });
      // Scopes take turns, so that one tenant's backlog holds back no other.
      for (const waiting = new Set(scopes); waiting.size > 0; ) {
        for (const scope of waiting) {
          const taken = await ledger.write(scope, (tx, owners) =>
            take({ ledger, tx, owners }, subscriptions, now, leaseMs),
          );
          if (!taken) waiting.delete(scope);
          else if (taken !== "stale") yield noticeOf(ledger, scope, taken);
        }
      }
    },
  };
}

interface Taken {
  readonly row: cursors.Notice;
  readonly payload: Payload;
}

interface Reading {
  readonly ledger: LedgerAccess;
  readonly tx: Transaction;
  readonly owners: OwnerRecords;
}

function noticeOf(ledger: LedgerAccess, scope: string, { row, payload }: Taken): Notice {
  return {
    id: payload.type === "request.pending" ? `${row.subject}_${row.seq}` : row.subject,
    payload,
    tries: row.tries,
    done: () => ledger.write(scope, (tx) => cursors.remove(tx, row)),
    retryIn: (ms) => ledger.write(scope, (tx) => cursors.postpone(tx, row, tx.now + ms)),
  };
}

/** Of each subscription's next notice, the one whose event came first. */
async function firstDue(
  tx: Transaction,
  subscriptions: readonly Subscription[],
  by: number,
): Promise<{ type: WebhookEvent; row: cursors.Notice } | undefined> {
  const found = await Promise.all(
    subscriptions.map(async ({ type, consumer }) => {
      const row = await cursors.due(tx, consumer, by);
      return row ? [{ type, row }] : [];
    }),
  );
  return found.flat().sort((left, right) => left.row.seq - right.row.seq)[0];
}

async function take(
  reading: Reading,
  subscriptions: readonly Subscription[],
  by: number,
  leaseMs: number,
): Promise<Taken | "stale" | undefined> {
  const { tx } = reading;
  // Bounded, because the scope is locked meanwhile. The caller comes back for the rest.
  for (let cleared = 0; cleared < PAGE_SIZE; cleared++) {
    const found = await firstDue(tx, subscriptions, by);
    if (!found) return undefined;
    const payload = await (found.type === "request.pending" ? ofWaiting : ofEvent)(reading, found.row);
    if (payload) {
      const row = { ...found.row, tries: found.row.tries + 1 };
      await cursors.postpone(tx, row, tx.now + leaseMs);
      return { row, payload };
    }
    await cursors.remove(tx, found.row);
  }
  return "stale";
}

/**
 * An owner may approve from the notice, so it must show what the digest stands for. It gives nothing for a request that
 * has ended or been reworded. A new wording has its own event in history.
 */
async function ofWaiting({ ledger, owners }: Reading, row: cursors.Notice): Promise<Payload | undefined> {
  const request = await owners.request(row.subject);
  const waits = request?.status === "pending" && request.digest === row.digest;
  return waits ? pendingPayload(ledger.id, request) : undefined;
}

async function ofEvent(
  { ledger, tx, owners }: Reading,
  { seq }: cursors.Notice,
): Promise<Payload | undefined> {
  const event = await history.get(tx, seq);
  const topic = event && topicOf(event);
  if (!event || !topic) return undefined;
  if (event.type !== "settled")
    return requestPayload(ledger.id, event, topic.id, await owners.request(topic.id));
  const attempt = await attempts.get(tx, topic.id);
  return attempt && settledPayload(ledger.id, event, attempt.claim);
}
