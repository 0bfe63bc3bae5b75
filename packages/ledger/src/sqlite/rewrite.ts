import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { sqliteDriverPath } from "./driver.js";
import { withPause } from "./pause.js";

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

/**
 * Writes a database anew from its rows, and empties its log. Nothing less removes every copy of a deleted value:
 * even with `secure_delete`, SQLite leaves old bytes in the unused part of a page whose rows it has moved.
 */
export function rewrite(path: string): Promise<void> {
  return withPause(path, async () => {
    const workerData = { driver: sqliteDriverPath(), path };
    await once(new Worker(PROGRAM, { eval: true, execArgv: [], workerData }), "exit");
  });
}
