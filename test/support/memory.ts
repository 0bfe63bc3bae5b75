import { existsSync, statfsSync } from "node:fs";
import { tmpdir } from "node:os";

const SHARED_MEMORY = "/dev/shm";
/** The PostgreSQL pass must fit, and a container has only 64 MB there by default. */
const NEEDED_BYTES = 4 * 2 ** 30;

function hasRoom(folder) {
  const { bavail, bsize } = statfsSync(folder);
  return bavail * bsize >= NEEDED_BYTES;
}

/**
 * Where throwaway ledgers go: in memory where there is room, so that no commit waits for a disk. They are still real
 * files, with real locks, and they outlive a killed process.
 */
export const ledgerParent = existsSync(SHARED_MEMORY) && hasRoom(SHARED_MEMORY) ? SHARED_MEMORY : tmpdir();
