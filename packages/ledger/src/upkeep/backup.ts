import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { open, rename, rm, stat } from "node:fs/promises";
import { resolve } from "node:path";
import { errorText, SpragError, systemRuntime } from "@sprag/core";
import { isPostgresUrl } from "../postgres/url.js";
import { SqliteDialect } from "../sqlite/dialect.js";
import { existingId } from "../store/migrate.js";

/** Copies a SQLite ledger, which may be in use, to a new file. The file appears whole or not at all. */
export async function backUp(from: string, to: string): Promise<{ ledgerId: string; bytes: number }> {
  if (isPostgresUrl(from) || isPostgresUrl(to)) {
    throw new SpragError(
      "invalid_argument",
      "backup copies one SQLite file to another. For PostgreSQL, use pg_dump.",
    );
  }
  // SQLite would apply a log that an earlier file of this name has left behind.
  const taken = [to, `${to}-wal`].find(existsSync);
  if (taken !== undefined) {
    throw new SpragError("invalid_argument", `${taken} exists, and was left as it is. Name a new file.`);
  }
  // It is not opened as a store, which would upgrade it: the backup may be the way back to an older Sprag.
  const source = new SqliteDialect(resolve(from), false, systemRuntime);
  const ledgerId = await existingId(source).catch(async (error) => {
    await source.close();
    throw error;
  });
  const draft = `${to}.${randomUUID()}`;
  try {
    const file = await open(draft, "wx", 0o600);
    try {
      await source.copyTo(draft);
      await file.sync();
    } finally {
      await file.close();
    }
    await rename(draft, to);
    return { ledgerId, bytes: (await stat(to)).size };
  } catch (cause) {
    await rm(draft, { force: true });
    throw new SpragError("store_unavailable", `${to} was not written: ${errorText(cause)}`, { cause });
  } finally {
    await source.close();
  }
}
