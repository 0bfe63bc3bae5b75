import { gauges, type Transaction } from "@sprag/ledger";
import { LIMIT, notACursor, type Page, pageOf } from "./page.js";

/** One counter of a limit. `key` is what it is kept per, and is empty for a limit with one counter. */
export interface LimitInUse {
  readonly name: string;
  readonly key: string;
  readonly used: number;
  /** Absent where the policy computes it for each call. */
  readonly max?: number;
  readonly windowMs?: number;
}

/** One circuit of a breaker. It lets a trial call through at `retryAt`, and closes if that succeeds. */
export interface OpenBreaker {
  readonly name: string;
  readonly key: string;
  readonly failures: number;
  readonly retryAt: number;
}

/** Pages through the counters of one gauge after another. A stored key has no line break, so one can end it. */
async function across<Gauge extends { name: string }, Item extends { name: string; key: string }>(
  cursor = "\n",
  declared: (from: string) => Promise<Gauge[]>,
  read: (gauge: Gauge, range: { from: string; limit: number }) => Promise<Item[]>,
): Promise<Page<Item>> {
  const [, key, name] = /^([ -~]*)\n([^\0]*)$/.exec(cursor) ?? [];
  if (key === undefined || name === undefined) throw notACursor();
  const items: Item[] = [];
  for (const gauge of await declared(name)) {
    if (items.length === LIMIT) break;
    items.push(...(await read(gauge, { from: gauge.name === name ? key : "", limit: LIMIT - items.length })));
  }
  return pageOf(
    items,
    (item) => `${item.key}\n${item.name}`,
    (item) => item,
  );
}

export function limitsInUse(tx: Transaction, cursor: string | undefined): Promise<Page<LimitInUse>> {
  return across(
    cursor,
    (from) => gauges.declared(tx, "limit", from),
    async (limit, range) => {
      const since = limit.windowMs === undefined ? Number.MIN_SAFE_INTEGER : tx.now - limit.windowMs;
      const counters = await gauges.countersInUse(tx, { ...range, name: limit.name, since });
      return counters.map((counter) => ({ ...limit, ...counter }));
    },
  );
}

export function openBreakers(tx: Transaction, cursor: string | undefined): Promise<Page<OpenBreaker>> {
  return across(
    cursor,
    (from) => gauges.declared(tx, "breaker", from),
    async ({ name, threshold, coolDownMs }, range) =>
      (await gauges.openCircuits(tx, { ...range, name, threshold })).map(({ key, failures, failed_at }) => ({
        name,
        key,
        failures,
        retryAt: failed_at + coolDownMs,
      })),
  );
}
