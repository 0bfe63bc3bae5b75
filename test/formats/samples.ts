import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";
import { onTestFinished } from "vitest";
import { runSql } from "../support/postgres.js";
import { postgresUrl, scratchFolder } from "../support/stores.js";
import { openProgram, WRITTEN_AT } from "./program.js";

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
async function restoreDump(version) {
  const name = `n${randomUUID().slice(0, 8)}`;
  await runSql(postgresUrl, `create database ${name}`);
  const url = Object.assign(new URL(postgresUrl), { pathname: name }).href;
  const input = gunzipSync(readFileSync(sample(version, "postgres.sql.gz")));
  execFileSync("psql", ["--quiet", "--single-transaction", "-v", "ON_ERROR_STOP=1", url], { input });
  return url;
}

/** That version's host, with its ledger in the store that is under test. Nothing has opened it yet. */
export async function restoreHost(version) {
  const folder = unpackHost(version);
  return { folder, store: postgresUrl ? await restoreDump(version) : join(folder, "sprag.db") };
}

/** The program, an hour after it wrote that version's samples. */
export async function reopenHost(version) {
  const { folder, store } = await restoreHost(version);
  const program = await openProgram(version, folder, store, WRITTEN_AT + 3_600_000);
  onTestFinished(() => program.firewall.close());
  return { ...program, folder, store };
}
