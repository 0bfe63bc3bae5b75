import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import type { World } from "../simulation/world.js";
import { startPostgres } from "../support/postgres.js";

/** The workers' `timeoutMs` on PostgreSQL. */
export const STORE_TIMEOUT_MS = 4000;
const DISK_BYTES = 64 * 1024 * 1024;

/** A store that this run has made for itself, and the ways to break it. */
export interface FragileStore {
  readonly url: string;
  readonly description: string;
  readonly timeoutMs?: number;
  /** Each breaks the store, waits for `during`, and mends it. `pids` lists the workers that are alive. */
  readonly faults: Record<string, (during: () => Promise<void>, pids: () => number[]) => Promise<void>>;
  destroy(): void;
}

export async function fragilePostgres(): Promise<FragileStore> {
  const server = await startPostgres();
  return {
    url: server.url,
    description: "PostgreSQL",
    timeoutMs: STORE_TIMEOUT_MS,
    faults: {
      async postgres_crash(during) {
        await server.stop();
        await during();
        await server.start();
      },
    },
    destroy: server.destroy,
  };
}

/** With `mount`, the disk is a small tmpfs if this user may mount one. Otherwise the workers get a file-size limit. */
export function fragileSqlite(world: World, scratch: string, { mount }: { mount: boolean }): FragileStore {
  const disk = join(scratch, "disk");
  mkdirSync(disk);
  const mounted =
    mount && spawnSync("mount", ["-t", "tmpfs", "-o", `size=${DISK_BYTES}`, "tmpfs", disk]).status === 0;
  const url = join(disk, "sprag.db");
  const other = new Sqlite(url, { timeout: 0 });

  async function fillDisk(during: () => Promise<void>): Promise<void> {
    const ballast = join(disk, "ballast");
    // SQLite writes over its log's old pages, and would need no new ones.
    other.pragma("wal_checkpoint(truncate)");
    try {
      writeFileSync(ballast, Buffer.alloc(DISK_BYTES));
    } catch (error) {
      if (error.code !== "ENOSPC") throw error;
    }
    await during();
    rmSync(ballast);
  }

  async function limitFiles(during: () => Promise<void>, pids: () => number[]): Promise<void> {
    const limit = (size: string) =>
      pids().map((pid) => execFileSync("prlimit", [`--pid=${pid}`, `--fsize=${size}:`]));
    limit("0");
    await during();
    limit("unlimited");
  }

  async function lockFile(during: () => Promise<void>): Promise<void> {
    while (!other.inTransaction) {
      try {
        other.exec("begin exclusive");
      } catch (error) {
        if (!error.code?.startsWith("SQLITE_BUSY")) throw error;
        await world.sleep(5);
      }
    }
    await during();
    other.exec("rollback");
  }

  return {
    url,
    description: `SQLite, with ${mounted ? "a tmpfs that fills" : "a file-size limit as its full disk"}`,
    faults: { full_disk: mounted ? fillDisk : limitFiles, locked_file: lockFile },
    destroy() {
      other.close();
      if (mounted) execFileSync("umount", ["--lazy", disk]);
    },
  };
}
