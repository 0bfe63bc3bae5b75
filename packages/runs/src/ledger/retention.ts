import { runs, type Transaction } from "@sprag/ledger";
import { withdrawUnrecorded } from "./promotion.js";
import { type RootRecord, type RunRecord, rootIn, runIn, type State } from "./records.js";

export interface Retention {
  /** How many versions are kept for rollback, the canonical one included. */
  readonly versions: number;
  /** How long the work of a run that was not promoted is kept, once canonical state has moved or it cannot be repaired. */
  readonly quarantineMs: number;
  readonly maxRepairs: number;
}

/** Why a run cannot be repaired, as the rest of a sentence, or `undefined` if it can. */
export async function barToRepair(
  tx: Transaction,
  run: RunRecord,
  maxRepairs: number,
): Promise<string | undefined> {
  if (run.erased) return "it has been erased. Start a new run.";
  if (run.disposition !== "quarantined" && run.disposition !== "conflict")
    return `it is ${run.disposition}. Only a quarantined run or a conflict is repaired.`;
  if (run.imported) return "it is an import. Start a new run, which imports again.";
  if (!run.kept) return "its files are no longer kept. Start a new run.";
  const { repairs } = run.first === undefined ? run : await runIn(tx, run.root, run.first);
  return repairs < maxRepairs ? undefined : `maxRepairs (${maxRepairs}) is used up. Start a new run.`;
}

async function hasExpired(
  tx: Transaction,
  root: RootRecord,
  run: RunRecord,
  retention: Retention,
): Promise<boolean> {
  if (run.disposition === "pending") return false;
  if (run.version !== undefined) return run.version <= root.version - retention.versions;
  if (tx.now < (run.endedAt ?? tx.now) + retention.quarantineMs) return false;
  return (
    root.version !== run.base.version || (await barToRepair(tx, run, retention.maxRepairs)) !== undefined
  );
}

/**
 * Marks dead what retention no longer keeps, and gives every state that lives on. No run may be under way, so one
 * that is still open has lost its process.
 */
export async function expire(
  tx: Transaction,
  id: string,
  retention: Retention,
): Promise<{ readonly dead: string[]; readonly live: State[]; readonly erased: string[] }> {
  const root = await rootIn(tx, id);
  const dead: string[] = [];
  const live: State[] = [root.origin, root];
  const erased: string[] = [];
  for (const run of await runs.kept<RunRecord>(tx, id)) {
    if (run.erased) {
      // It stays marked as kept until its files are gone, so that a crash cannot leave them for good.
      erased.push(run.id);
    } else if (run.disposition === "open") {
      if (run.sealed) await withdrawUnrecorded(tx, run);
      await runs.save(tx, abandoned(tx, run));
    } else if (await hasExpired(tx, root, run, retention)) {
      await runs.save(tx, { ...run, kept: false });
    } else {
      live.push(run.start, run.sealed ?? run.start);
      continue;
    }
    dead.push(run.id);
  }
  return { dead, live, erased };
}

export function abandoned(tx: Transaction, run: RunRecord): RunRecord {
  const ended = { disposition: "abandoned", endedAt: tx.now } as const;
  return { ...run, ...ended, kept: false, deferred: [], publication: undefined };
}
