import { randomUUID } from "node:crypto";
import { access, constants, lchown, open, readFile, realpath, rename, rm, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { errorText, SpragError } from "@sprag/core";
import { makePrivateFolder } from "@sprag/ledger";
import { BACKUPS } from "../proxy/client-files.js";

const MAX_MIB = 32;

/** A client's file as it was read. */
export interface ConfigFile {
  /** With links resolved, so that a link is written through and not replaced. */
  readonly path: string;
  /** With its byte order mark, if it has one. */
  readonly text: string;
}

/** @throws SpragError `invalid_argument` for a file that is missing, too large or not UTF-8. */
export async function readConfig(given: string): Promise<ConfigFile> {
  try {
    const path = await realpath(given);
    const found = await stat(path);
    if (!found.isFile()) throw new Error("It is not a file. Name the client's settings file.");
    if (found.size > MAX_MIB * 2 ** 20) throw new Error(`It is larger than ${MAX_MIB} MiB.`);
    const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(await readFile(path));
    return { path, text };
  } catch (cause) {
    const undecodable = Object(cause).code === "ERR_ENCODING_INVALID_ENCODED_DATA";
    const why = undecodable ? "It is not UTF-8. Save it as UTF-8." : errorText(cause);
    throw new SpragError("invalid_argument", `${given} cannot be read. ${why}`, { cause });
  }
}

/** Replaces the file in one step, with its mode and owner. Returns the path of a copy of what it held. */
export async function replaceConfig({ path, text: before }: ConfigFile, text: string): Promise<string> {
  // A rename would pass over a read-only mode.
  await access(path, constants.W_OK);
  const { mode, uid, gid } = await stat(path);

  async function create(name: string, contents: string, finalMode: number): Promise<void> {
    const handle = await open(name, "wx", 0o600);
    try {
      await handle.writeFile(contents);
      await handle.chown(uid, gid);
      await handle.chmod(finalMode);
      await handle.sync();
    } finally {
      await handle.close();
    }
  }

  // The file may hold the servers' keys, and a line of .gitignore for it would match no copy. This folder ignores itself.
  const folder = join(dirname(path), BACKUPS);
  makePrivateFolder(folder);
  await lchown(folder, uid, gid);
  const backup = join(folder, `${basename(path)}.${new Date().toISOString().replace(/[-:.]/g, "")}.bak`);
  const draft = join(folder, `${randomUUID()}.tmp`);
  try {
    await create(draft, text, mode);
    await create(backup, before, 0o600);
    if ((await readFile(path, "utf8")) !== before)
      throw new Error(`Another program changed ${path} meanwhile, so it was left alone. Run this again.`);
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
  return backup;
}
