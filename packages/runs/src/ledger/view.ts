import { A_NAME, checkOptions, wholeNumber } from "@sprag/core";
import { DEFAULT_NAME, type Firewall, type LedgerAccess, ledgerOf, type ScopeFilter } from "@sprag/firewall";
import { outbox, runs, type Transaction } from "@sprag/ledger";
import { receiptOf } from "./promotion.js";
import type { RunDelivery, RunFacts, RunRecord } from "./records.js";

/** One run, as the ledger shows it. Its evidence, paths and arguments hold an agent's text. */
export interface Run extends RunFacts {
  /** The sealed candidate's fingerprint. */
  readonly candidate?: string;
  /** Empty unless it was promoted. */
  readonly deliveries: readonly RunDelivery[];
  /** A compact JWS, once it has been decided. */
  readonly receipt?: string;
}

export interface RunFilter extends ScopeFilter {
  /** The id of one root. Every root unless set. */
  readonly root?: string;
  /** The `next` of the page before. */
  readonly before?: number;
  /** From 1 to 200. It is 50 unless set. */
  readonly limit?: number;
}

export interface RunPage {
  readonly runs: Run[];
  /** Absent on the last page. */
  readonly next?: number;
}

/** Shows the runs that `load` finds, all as of one moment. */
export async function showRuns(
  ledger: LedgerAccess,
  scope: string,
  load: (tx: Transaction) => Promise<readonly RunRecord[]>,
): Promise<Run[]> {
  const found = await ledger.read(scope, async (tx) =>
    Promise.all(
      (await load(tx)).map(async (record) => ({
        record,
        calls: await outbox.ofRun<RunDelivery>(tx, record.id),
        stored: await receiptOf(tx, record),
      })),
    ),
  );
  const shown: Run[] = [];
  for (const { record, calls, stored } of found) {
    const { facts, start, deferred, first, repairs, sealed, ...run } = record;
    const receipt = await ledger.receiptIfSignable(scope, stored);
    shown.push({
      ...run,
      kept: run.kept && !run.erased,
      ...(sealed && { candidate: sealed.fingerprint }),
      deliveries: calls.map(({ call: { targets, ...call } }) => call),
      ...(receipt && { receipt }),
    });
  }
  return shown;
}

/**
 * A page of a scope's runs, newest first. It needs only the store.
 *
 * @example
 * const { runs, next } = await listRuns(firewall, { limit: 20 });
 *
 * @throws SpragError `invalid_argument` or `store_unavailable`.
 */
export async function listRuns(firewall: Firewall, filter: RunFilter = {}): Promise<RunPage> {
  const newest = Number.MAX_SAFE_INTEGER;
  const fields = { scope: A_NAME, root: A_NAME, before: wholeNumber(1, newest), limit: wholeNumber(1, 200) };
  checkOptions("listRuns", filter, fields);
  const { scope = DEFAULT_NAME, root, before = newest, limit = 50 } = filter;
  const found = await showRuns(ledgerOf(firewall), scope, (tx) =>
    runs.page(tx, { root, before, limit: limit + 1 }),
  );
  return found.length > limit
    ? { runs: found.slice(0, limit), next: found[limit - 1]?.number }
    : { runs: found };
}

/**
 * One run, or `undefined`. It needs only the store.
 *
 * @example
 * const parent = run.parent && (await getRun(firewall, run.parent));
 *
 * @throws SpragError `invalid_argument` or `store_unavailable`.
 */
export async function getRun(
  firewall: Firewall,
  id: string,
  filter: ScopeFilter = {},
): Promise<Run | undefined> {
  checkOptions("getRun", filter, { scope: A_NAME });
  const [run] = await showRuns(ledgerOf(firewall), filter.scope ?? DEFAULT_NAME, async (tx) => {
    const record = await runs.get<RunRecord>(tx, String(id));
    return record ? [record] : [];
  });
  return run;
}
