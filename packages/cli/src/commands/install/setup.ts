import { resolve } from "node:path";
import { digestOf, SpragError } from "@sprag/core";
import { hasLedgerFolder, isPostgresUrl } from "@sprag/ledger";
import type { ProxySetup } from "@sprag/mcp";
import type { LoadedPolicy } from "@sprag/policy";
import type { HostName } from "../../input/hook-hosts.js";
import { readPrivateKey } from "../../input/key-files.js";
import { ownScript } from "../../input/launcher.js";
import { writeStoreFile } from "../../input/store-file.js";
import { withoutPassword } from "../../output/follow-up.js";
import { print, warn } from "../../output/terminal.js";

export interface InstallOptions {
  readonly host?: HostName;
  readonly ask?: "host";
  readonly config?: string;
  readonly policy: string;
  readonly store: string;
  readonly signingKey?: string;
  readonly server?: readonly string[];
  readonly undo?: boolean;
  readonly dryRun?: boolean;
  readonly list: boolean;
  readonly timeout: number;
}

export interface Installation {
  readonly setup: ProxySetup;
  readonly policy: LoadedPolicy;
  /** A database's URL. It goes into no settings: `setup.store` names a file for it, which is not written yet. */
  readonly databaseUrl?: string;
}

/** Each database has a file of its own, which keeps its name when the password changes. No tool may reach the folder. */
const storeFileFor = (url: string) =>
  resolve(".sprag", "stores", `postgres-${digestOf(withoutPassword(url)).slice(0, 8)}.url`);

/** Writes the file that a hook or a proxy reads a database's URL from. */
export function saveDatabaseUrl({ setup, databaseUrl }: Installation): void {
  if (databaseUrl === undefined) return;
  writeStoreFile(setup.store, databaseUrl);
  print(`The database's URL is in ${setup.store}, which only you can read.`);
}

/** Checks the policy and the store, since one that Sprag could not open would stop every tool, in a client that hides why. */
export async function setupFor({ policy, store, signingKey }: InstallOptions): Promise<Installation> {
  const { loadPolicy } = await import("@sprag/policy");
  const loaded = await loadPolicy(policy, {
    callTool: () => Promise.reject(new Error("No server is running.")),
  });
  const isUrl = isPostgresUrl(store);
  if (signingKey !== undefined) await readPrivateKey(signingKey);
  else if (isUrl) throw new SpragError("invalid_argument", "A PostgreSQL store needs --signing-key.");
  if (store === ":memory:" || (!isUrl && !hasLedgerFolder(resolve(store)))) {
    throw new SpragError(
      "invalid_argument",
      "--store must be a file in a folder that exists, or a postgres:// URL, so that owners can open it too.",
    );
  }
  // A client starts Sprag from any folder, and often without the PATH of a shell.
  const script = ownScript();
  if (script.includes("_npx"))
    warn("This sprag is in npx's cache, which may be cleared. Install it, and run this again.");
  const loaders = script.endsWith(".ts") ? process.execArgv : [];
  const setup: ProxySetup = {
    launcher: [process.execPath, ...loaders, script],
    policy: resolve(policy),
    store: isUrl ? storeFileFor(store) : resolve(store),
    storeFlag: isUrl ? "--store-file" : "--store",
    signingKey: signingKey && resolve(signingKey),
  };
  return { setup, policy: loaded, databaseUrl: isUrl ? store : undefined };
}
