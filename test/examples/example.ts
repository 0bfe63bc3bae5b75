import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import Database from "better-sqlite3";

/** Runs an example's main.ts as a child process, and gives what it printed. It rejects unless that exits 0. */
export async function runExample(name, args, env = {}) {
  const { stdout } = await promisify(execFile)(
    process.execPath,
    ["--import", "tsx", `examples/${name}/main.ts`, ...args],
    { cwd: fileURLToPath(new URL("../..", import.meta.url)), env: { ...process.env, ...env } },
  );
  return stdout;
}

export function rowsOf(file, query) {
  const db = new Database(file, { readonly: true });
  try {
    return db.prepare(query).raw().all();
  } finally {
    db.close();
  }
}
