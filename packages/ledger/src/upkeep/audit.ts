import type { Kysely } from "kysely";
import * as first from "../migrations/001-ledger.js";
import * as erasure from "../migrations/005-erasure.js";
import { KEYS, type Tables } from "../schema.js";
import { kyselyOn } from "../store/migrate.js";
import type { Store } from "../store/store.js";
import { IS_OPEN, lapsedBy } from "../tables/attempts.js";
import { movedTo } from "../transaction.js";
import { checkErasures } from "./erasures.js";
import type { Evidence, Faults } from "./evidence.js";
import { checkOwners } from "./owners.js";
import { checkChains, checkHistory, checkSettlements, checkTree } from "./proof.js";
import { checkAttempts, checkDenials, checkHolds, checkTotals } from "./state.js";

/** A check stops after this many faults. One lost table would otherwise give a fault for every row. */
const MAX_FAULTS = 20;

export interface Audit {
  readonly ledgerId: string;
  /** Where the ledger has gone, if it was moved. */
  readonly movedTo?: string;
  /** `more` says that a check stopped before it had listed every fault. */
  readonly checks: readonly {
    readonly name: string;
    readonly faults: readonly string[];
    readonly more: boolean;
  }[];
  /** The attempts of every scope that are `unknown`, or whose worker is lost. */
  readonly unresolved: readonly { scope: string; mission: string; id: string; status: string }[];
}

const CHECKS: Readonly<Record<string, (evidence: Evidence) => Faults>> = {
  guards: checkGuards,
  history: checkHistory,
  settlements: checkSettlements,
  chains: checkChains,
  tree: checkTree,
  erasures: checkErasures,
  attempts: checkAttempts,
  holds: checkHolds,
  totals: checkTotals,
  denials: checkDenials,
  owners: checkOwners,
};

/** Checks that one snapshot of a ledger agrees with itself, in every scope. It writes nothing. */
export function audit(
  { id: ledgerId, dialect }: Store,
  signatures: Pick<Evidence, "verify" | "openErasure" | "auditOwners">,
  now: number,
): Promise<Audit> {
  const { grammar } = dialect;
  return dialect.read(async (connection) => {
    const db = kyselyOn(grammar, connection);
    const evidence = { db, grammar, ledgerId, ...signatures };
    const storage = await outcomeOf("storage", checkStorage(evidence, await dialect.tables(connection)));
    // Nothing that a damaged store says can be relied on.
    if (storage.faults.length > 0) return { ledgerId, checks: [storage], unresolved: [] };

    const { moved, clock } = await db
      .selectFrom("ledger")
      .select(["moved", grammar.clock.as("clock")])
      .executeTakeFirstOrThrow();
    // The checks take long, and a pause may end meanwhile.
    const unresolved = await unresolvedAt(db, lapsedBy({ connection, now: clock ?? now }));
    const checks = [storage];
    for (const [name, check] of Object.entries(CHECKS)) checks.push(await outcomeOf(name, check(evidence)));
    return { ledgerId, movedTo: movedTo(moved), checks, unresolved };
  });
}

async function outcomeOf(name: string, found: Faults): Promise<Audit["checks"][number]> {
  const faults: string[] = [];
  for await (const fault of found) {
    if (faults.length === MAX_FAULTS) return { name, faults, more: true };
    faults.push(fault);
  }
  return { name, faults, more: false };
}

async function* checkStorage({ db, grammar }: Evidence, tables: readonly string[]): Faults {
  for (const table of Object.keys(KEYS)) if (!tables.includes(table)) yield `The table ${table} is missing.`;
  for (const { fault } of (await grammar.damage.execute(db)).rows) yield fault;
}

async function* checkGuards({ db, grammar }: Evidence): Faults {
  const { rows } = await grammar.guards.execute(db);
  for (const { name, table } of [...first.GUARDS, ...erasure.GUARDS]) {
    if (!rows.some((row) => row.name === name))
      yield `The trigger ${name}, which keeps ${table} append-only, is gone or off.`;
  }
}

function unresolvedAt(db: Kysely<Tables>, time: number): Promise<Audit["unresolved"]> {
  return db
    .selectFrom("attempts")
    .select(["scope", "mission", "id", "status"])
    .where(IS_OPEN)
    .where((eb) => eb("status", "=", "unknown").or("lease_until", "<=", time))
    .orderBy("scope")
    .orderBy("claim_seq")
    .execute();
}
