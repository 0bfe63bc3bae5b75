// A named import would clash with the `createRequire` that many bundles declare in a banner.
import nodeModule from "node:module";
import { errorText, SpragError } from "@sprag/core";
import type Database from "better-sqlite3";

let loaded: typeof Database | undefined;

/**
 * The class of `better-sqlite3`, loaded at the first call, so that a program on PostgreSQL never needs it.
 *
 * @throws SpragError `store_unavailable`, with the fix, if it is missing or does not fit this Node.
 */
export function sqliteDriver(): typeof Database {
  loaded ??= load();
  return loaded;
}

/** The file of `better-sqlite3`, for another thread to load. */
export function sqliteDriverPath(): string {
  return nodeModule.createRequire(import.meta.url).resolve("better-sqlite3");
}

function load(): typeof Database {
  // Version 13 is built for Node-API 10, and crashes the process where that is missing.
  const fits13 = Number(process.versions.napi) >= 10;
  try {
    const require = nodeModule.createRequire(import.meta.url);
    const { version } = require("better-sqlite3/package.json") as { version: string };
    if (!fits13 && Number.parseInt(version, 10) >= 13)
      throw new Error(`Version ${version} needs a later Node`);
    const Driver = require("better-sqlite3") as typeof Database;
    // The library loads its binary only when it opens a database.
    new Driver(":memory:").close();
    return Driver;
  } catch (cause) {
    const [problem] = errorText(cause).split("\n");
    const fix = fits13
      ? "Run: npm install better-sqlite3@13"
      : "Use Node 22.14 or later, or run this with install scripts allowed: npm install better-sqlite3@12 && npm rebuild better-sqlite3";
    throw new SpragError(
      "store_unavailable",
      `SQLite needs the package better-sqlite3, which cannot be loaded on Node ${process.versions.node} (${problem}). ${fix}`,
      { cause },
    );
  }
}
