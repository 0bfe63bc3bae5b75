import { randomUUID } from "node:crypto";
import { readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { errorText } from "@sprag/core";

const BEAT_MS = 1000;
/** A marker that has not been written for this long is a dead process's. */
const STALE_MS = 5000;

const markerOf = (path: string) => `${path}-rewrite`;

/**
 * Runs work that keeps every writer out, and tells other processes of that by a file beside the database. The file stays
 * for as long again as the work took, up to five seconds, so that the renewals which waited can land.
 */
export async function withPause(path: string, work: () => Promise<void>): Promise<void> {
  const marker = markerOf(path);
  const id = randomUUID();
  const mark = () => writeFileSync(marker, id, { mode: 0o600 });
  const beat = () => {
    try {
      mark();
    } catch (error) {
      // The work may fill the disk, and then fails by itself. Calls that miss the marker give up, and run nothing.
      process.emitWarning(`${marker} was not written: ${errorText(error)}`, "SpragWarning");
    }
  };
  mark();
  const timer = setInterval(beat, BEAT_MS);
  const startedAt = performance.now();
  try {
    await work();
  } finally {
    clearInterval(timer);
    beat();
    await setTimeout(Math.min(performance.now() - startedAt, STALE_MS));
    removeIfOwn(marker, id);
  }
}

/** If another process has written the marker since, that one removes it. */
function removeIfOwn(marker: string, id: string): void {
  try {
    if (readFileSync(marker, "utf8") === id) rmSync(marker);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
  }
}

/** Whether a live process has paused a database, so that its lock is worth a longer wait. */
export function isPaused(path: string): boolean {
  const beatAt = statSync(markerOf(path), { throwIfNoEntry: false })?.mtimeMs;
  return beatAt !== undefined && Math.abs(Date.now() - beatAt) < STALE_MS;
}
