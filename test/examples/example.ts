import { execFile } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import Database from "better-sqlite3";
import { bundlePrograms } from "../support/bundler.js";

async function node(args, env) {
  const cwd = fileURLToPath(new URL("../..", import.meta.url));
  return (await promisify(execFile)(process.execPath, args, { cwd, env: { ...process.env, ...env } })).stdout;
}

/** Runs an example's main.ts as a child process, and gives what it printed. It rejects unless that exits 0. */
export async function runExample(name, args) {
  const folder = await bundlePrograms({ main: `examples/${name}/main.ts` });
  return node([join(folder, "main.mjs"), ...args], {}).finally(() => rmSync(folder, { recursive: true }));
}

/** The same under tsx, which starts more slowly, for an example that starts its other source files as processes. */
export const runExampleFromSource = (name, args, env = {}) =>
  node(["--import", "tsx", `examples/${name}/main.ts`, ...args], env);

export function rowsOf(file, query) {
  const db = new Database(file, { readonly: true });
  try {
    return db.prepare(query).raw().all();
  } finally {
    db.close();
  }
}
