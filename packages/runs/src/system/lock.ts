import { join } from "node:path";
import { pacer, SpragError, systemRuntime } from "@sprag/core";
import { sqliteDriver } from "@sprag/ledger";
import type Database from "better-sqlite3";
import { codeOf } from "./disk.js";

const WAIT_MS = 10 * 60_000;

/** SQLite's file locks are the portable ones that the system drops when a process dies. So no run needs a lease. */
function take(file: string, statement: string): Database.Database | undefined {
  const Sqlite = sqliteDriver();
  const db = new Sqlite(file, { timeout: 0 });
  try {
    db.exec(statement);
    return db;
  } catch (error) {
    db.close();
    if (codeOf(error) === "SQLITE_BUSY") return undefined;
    throw error;
  }
}

/** Does `work` beside any other, and never beside a collection. */
export async function sharing<T>(folder: string, work: () => Promise<T>): Promise<T> {
  const pause = pacer(systemRuntime, { totalMs: WAIT_MS, maxPauseMs: 100 });
  do {
    const lock = take(join(folder, "runs.lock"), "begin; select count(*) from sqlite_master");
    if (lock) return work().finally(() => lock.close());
  } while (await pause());
  throw new SpragError("resource_unavailable", `Another process has held ${folder} for ten minutes. End it.`);
}

/** Does `work` only if nothing else is at work in the root, in any process. */
export async function alone<T>(folder: string, work: () => Promise<T>): Promise<T | undefined> {
  const lock = take(join(folder, "runs.lock"), "begin exclusive");
  return lock && work().finally(() => lock.close());
}

/** Whether nothing is at work in the root at this moment, in any process. */
export function isIdle(folder: string): boolean {
  return take(join(folder, "runs.lock"), "begin exclusive")?.close() !== undefined;
}

/**
 * Does `work` once nobody else is changing canonical state, or the project, in any process. A turn is as long as a
 * contract's checks, which have their own time limits. Whoever needs both takes the project's first.
 *
 * @param signal Once it aborts, `work` is done without a turn, and must then change neither.
 */
export async function inTurn<T>(
  folder: string,
  over: "canonical" | "project",
  work: () => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  const pause = pacer(systemRuntime, { totalMs: Number.POSITIVE_INFINITY, maxPauseMs: 100 });
  while (!signal?.aborted) {
    const lock = take(join(folder, `${over}.lock`), "begin immediate");
    if (lock) return work().finally(() => lock.close());
    await pause();
  }
  return work();
}
