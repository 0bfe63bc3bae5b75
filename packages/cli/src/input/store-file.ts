// A database's URL may hold its password. Other users can see a command line, and a host's settings are often in git.
// So the commands that a host starts can take the URL from a file.
import { randomUUID } from "node:crypto";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { errorText, SpragError } from "@sprag/core";
import { isPostgresUrl, makePrivateFolder } from "@sprag/ledger";
import { type Command, Option } from "commander";

export interface HostStoreOptions {
  readonly store?: string;
  readonly storeFile?: string;
}

/** Adds `--store` and `--store-file`, of which a command needs one. The file overrides SPRAG_STORE. */
export function withHostStore(command: Command): Command {
  return command
    .addOption(
      new Option("--store <store>", "the ledger: a SQLite file or a postgres:// URL").env("SPRAG_STORE"),
    )
    .option("--store-file <file>", "a file that holds the postgres:// URL, in place of --store")
    .hook("preAction", () => {
      const { store, storeFile } = command.opts<HostStoreOptions>();
      if (store === undefined && storeFile === undefined)
        command.error("error: name the ledger, with --store or --store-file");
      if (storeFile !== undefined && command.getOptionValueSource("store") === "cli")
        command.error("error: give --store or --store-file, and not both");
    });
}

/** @throws SpragError `invalid_argument` for a file that cannot be read, or holds no URL. */
export function storeOf({ store = "", storeFile }: HostStoreOptions): string {
  if (storeFile === undefined) return store;
  if (isPostgresUrl(storeFile))
    throw new SpragError("invalid_argument", "--store-file takes the name of a file. Give a URL to --store.");
  let url: string;
  try {
    url = readFileSync(storeFile, "utf8").trim();
  } catch (cause) {
    const message = `The file of --store-file cannot be read: ${errorText(cause)}. Run sprag install again.`;
    throw new SpragError("invalid_argument", message, { cause });
  }
  if (isPostgresUrl(url) && !url.includes("\n")) return url;
  throw new SpragError("invalid_argument", `${storeFile} must hold a postgres:// URL, and nothing else.`);
}

/** Only its user can read the file. It is replaced in one step, since a hook may be reading it. */
export function writeStoreFile(file: string, url: string): void {
  makePrivateFolder(dirname(file));
  const draft = `${file}.${randomUUID()}.tmp`;
  writeFileSync(draft, `${url}\n`, { mode: 0o600, flag: "wx", flush: true });
  renameSync(draft, file);
}
