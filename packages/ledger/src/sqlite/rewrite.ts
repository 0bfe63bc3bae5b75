import { once } from "node:events";
import { rmSync, statSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { sqliteDriverPath } from "./driver.js";

const BEAT_MS = 1000;
/** A rewrite is announced for as long again as it took, up to this, so that the renewals which waited for it can land. */
const MAX_GRACE_MS = 5000;

// It runs in a thread of its own, since it takes most of a minute for a million calls.
const PROGRAM = `
  const { workerData: { driver, path } } = require("node:worker_threads");
  const db = new (require(driver))(path, { fileMustExist: true, timeout: 60000 });
  try {
    db.exec("pragma fullfsync = on; pragma checkpoint_fullfsync = on; pragma synchronous = full; vacuum");
    // SQLite does not wait for another connection's checkpoint, and any call may have begun one. Nor may this wait long
    // for a reader, since it holds up every writer meanwhile.
    db.pragma("busy_timeout = 200");
    for (const end = performance.now() + 60000; db.pragma("wal_checkpoint(truncate)")[0].busy; ) {
      if (performance.now() > end) throw new Error("a reader has kept its log in use for a minute");
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
    }
  } catch (error) {
    throw new Error(error.message);
  } finally {
    db.close();
  }`;

const beatOf = (path: string) => `${path}-rewrite`;

/**
 * Writes a database anew from its rows, and empties its log. Nothing less removes every copy of a deleted value:
 * even with `secure_delete`, SQLite leaves old bytes in the unused part of a page whose rows it has moved.
 */
export async function rewrite(path: string): Promise<void> {
  const beat = () => writeFileSync(beatOf(path), String(Date.now()), { mode: 0o600 });
  beat();
  const timer = setInterval(beat, BEAT_MS);
  const startedAt = performance.now();
  try {
    const workerData = { driver: sqliteDriverPath(), path };
    await once(new Worker(PROGRAM, { eval: true, execArgv: [], workerData }), "exit");
  } finally {
    await setTimeout(Math.min(performance.now() - startedAt, MAX_GRACE_MS));
    clearInterval(timer);
    rmSync(beatOf(path), { force: true });
  }
}

/** Whether a live process is rewriting a database, so that its lock is worth a longer wait and no lease lapses. */
export function isBeingRewritten(path: string): boolean {
  const beatAt = statSync(beatOf(path), { throwIfNoEntry: false })?.mtimeMs;
  return beatAt !== undefined && Math.abs(Date.now() - beatAt) < 5 * BEAT_MS;
}
