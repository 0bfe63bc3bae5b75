import { A_NAME, type ApprovalRequest, checkOptions } from "@sprag/core";
import {
  DEFAULT_NAME,
  type Firewall,
  type LedgerAccess,
  ledgerOf,
  type OwnerRecords,
  type ScopeFilter,
} from "@sprag/firewall";
import { cursors, history, requests, type Transaction } from "@sprag/ledger";

/** One try at telling a consumer of a request. Left unfinished, it is due again when its lease ends. */
export interface Notice {
  /** The same for every try at this wording of the request. */
  readonly id: string;
  readonly request: ApprovalRequest;
  /** Counts from 1, and includes this try. */
  readonly tries: number;
  done(): Promise<void>;
  retryIn(ms: number): Promise<void>;
}

/** The requests of one scope that a consumer has yet to be told of. Any number of processes may share one. */
export interface RequestFeed {
  /** Leases, one at a time, each notice that is due now and whose request still waits. */
  due(leaseMs: number): AsyncIterable<Notice>;
}

const PAGE_SIZE = 200;

/**
 * A cursor turns history into notices, and each notice is retried by itself. With a cursor alone, one request that
 * the consumer always refuses would hold back every later one.
 */
export function requestFeed(firewall: Firewall, consumer: string, filter: ScopeFilter = {}): RequestFeed {
  const ledger = ledgerOf(firewall);
  checkOptions("The feed", filter, { scope: A_NAME });
  const scope = filter.scope ?? DEFAULT_NAME;

  return {
    async *due(leaseMs) {
      await catchUp(ledger, scope, consumer);
      // An idle feed only reads, so it never takes the lock that calls need.
      const { now, first } = await ledger.read(scope, async (tx) => ({
        now: tx.now,
        first: await cursors.due(tx, consumer, tx.now),
      }));
      if (!first) return;
      for (;;) {
        const taken = await ledger.write(scope, (tx, owners) => take(tx, owners, consumer, now, leaseMs));
        if (!taken) return;
        if (taken === "stale") continue;
        const { notice, request } = taken;
        yield {
          id: `${notice.requestId}_${notice.seq}`,
          request,
          tries: notice.tries,
          done: () => ledger.write(scope, (tx) => cursors.remove(tx, notice)),
          retryIn: (ms) => ledger.write(scope, (tx) => cursors.postpone(tx, notice, tx.now + ms)),
        };
      }
    },
  };
}

/** The cursor and its notices move in one commit, so that a crash loses no request. */
async function catchUp(ledger: LedgerAccess, scope: string, consumer: string): Promise<void> {
  for (let more = true; more; ) {
    const { after, events } = await ledger.read(scope, async (tx) => {
      const after = await cursors.position(tx, consumer);
      return {
        after,
        events: after === undefined ? [] : await history.page(tx, { after, limit: PAGE_SIZE }),
      };
    });
    const last = events.at(-1);
    if (after !== undefined && !last) return;
    await ledger.write(scope, async (tx) => {
      if ((await cursors.position(tx, consumer)) !== after) return;
      if (!last) return start(tx, consumer);
      for (const event of events) {
        if (event.type === "requested") await post(tx, consumer, event.request, event.seq);
      }
      await cursors.moveTo(tx, consumer, last.seq);
    });
    more = events.length === PAGE_SIZE;
  }
}

/** A new consumer starts from what waits now, however long the history before it. */
async function start(tx: Transaction, consumer: string): Promise<void> {
  const seq = tx.nextSeq - 1;
  for (const request of await requests.withStatus(tx, "pending")) await post(tx, consumer, request, seq);
  await cursors.moveTo(tx, consumer, seq);
}

function post(
  tx: Transaction,
  consumer: string,
  { id, digest }: ApprovalRequest,
  seq: number,
): Promise<void> {
  return cursors.post(tx, { consumer, requestId: id, digest, seq });
}

async function take(
  tx: Transaction,
  owners: OwnerRecords,
  consumer: string,
  by: number,
  leaseMs: number,
): Promise<{ notice: cursors.Notice; request: ApprovalRequest } | "stale" | undefined> {
  // Bounded, because the scope is locked meanwhile. The caller comes back for the rest.
  for (let cleared = 0; cleared < PAGE_SIZE; cleared++) {
    const found = await cursors.due(tx, consumer, by);
    if (!found) return undefined;
    // An owner may approve from the notice, so it must show what the digest stands for.
    const request = await owners.request(found.requestId);
    if (request?.status === "pending" && request.digest === found.digest) {
      const notice = { ...found, tries: found.tries + 1 };
      await cursors.postpone(tx, notice, tx.now + leaseMs);
      return { notice, request };
    }
    // It has been answered, or reworded. A new wording has its own event in history.
    await cursors.remove(tx, found);
  }
  return "stale";
}
