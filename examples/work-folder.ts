import { mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

/** Where an example keeps its files: the folder named on the command line, or else one that is removed at exit. */
export function workFolder(): string {
  const kept = process.argv[2];
  if (kept !== undefined) {
    mkdirSync(kept, { recursive: true });
    if (readdirSync(kept).length === 0) return resolve(kept);
    console.error(`${kept} is not empty. Name a new folder, or none.`);
    process.exit(2);
  }
  const folder = mkdtempSync(join(tmpdir(), "sprag-example-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  process.on("SIGINT", () => process.exit(130));
  return folder;
}
