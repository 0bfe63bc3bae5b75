// A manual clock in a file, so that the chat's process and the worker have the same time.
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export function timeIn(folder: string): number {
  return Number(readFileSync(join(folder, "clock"), "utf8"));
}

export function setTimeIn(folder: string, ms: number): void {
  // The worker must never read a file that is half written.
  writeFileSync(join(folder, "clock.next"), String(ms));
  renameSync(join(folder, "clock.next"), join(folder, "clock"));
}
