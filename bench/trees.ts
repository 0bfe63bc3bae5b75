// Large folders of source files, and the timing of work on them.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

export const FILE_BYTES = 2048;
const FILES_A_FOLDER = 50;

/** Git reads no settings of the user's, and starts no maintenance in the background. */
const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
export const GIT =
  "git -c user.name=Bench -c user.email=bench@example.com -c gc.auto=0 -c maintenance.auto=false";
export const shell = (cwd: string, line: string): unknown =>
  execFileSync("/bin/sh", ["-ec", line], { cwd, env });

export function pathOf(file: number): string {
  const folder = Math.floor(file / FILES_A_FOLDER);
  return `p${Math.floor(folder / FILES_A_FOLDER)}/m${folder % FILES_A_FOLDER}/f${file}.ts`;
}

export function makeTree(top: string, files: number): void {
  for (let file = 0; file < files; file++) {
    const path = join(top, pathOf(file));
    if (file % FILES_A_FOLDER === 0) mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, "".padEnd(FILE_BYTES, `export const value${file} = ${file * 7919};\n`));
  }
}

/** Each starts with nothing of another's left to write out. */
export async function timed(work: () => unknown): Promise<number> {
  shell("/", "sync");
  const start = performance.now();
  await work();
  return performance.now() - start;
}
