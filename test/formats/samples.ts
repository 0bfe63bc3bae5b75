import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";
import { runSql } from "../support/postgres.js";
import { postgresUrl, scratchFolder } from "../support/stores.js";

const here = fileURLToPath(new URL(".", import.meta.url));

/** The releases that left stored samples. */
export const VERSIONS = readdirSync(here).filter((name) => /^\d/.test(name));
export const sample = (version, name) => join(here, version, name);

/** A new folder with what a host of that version stored: a SQLite ledger, its keys and a run folder. */
export function unpackHost(version) {
  const folder = scratchFolder();
  execFileSync("tar", ["-xpzf", sample(version, "host.tar.gz"), "--no-same-owner", "-C", folder]);
  return folder;
}

/** The URL of a new database with that version's ledger. */
export async function restoreDump(version) {
  const name = `n${randomUUID().slice(0, 8)}`;
  await runSql(postgresUrl, `create database ${name}`);
  const url = Object.assign(new URL(postgresUrl), { pathname: name }).href;
  const input = gunzipSync(readFileSync(sample(version, "postgres.sql.gz")));
  execFileSync("psql", ["--quiet", "--single-transaction", "-v", "ON_ERROR_STOP=1", url], { input });
  return url;
}
