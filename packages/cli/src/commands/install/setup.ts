import { resolve } from "node:path";
import { SpragError } from "@sprag/core";
import { hasLedgerFolder } from "@sprag/ledger";
import type { ProxySetup } from "@sprag/mcp";
import type { LoadedPolicy } from "@sprag/policy";
import type { HostName } from "../../input/hook-hosts.js";
import { readPrivateKey } from "../../input/key-files.js";
import { ownScript } from "../../input/launcher.js";
import { warn } from "../../output/terminal.js";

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

const DATABASE_URL = /\b(postgres(?:ql)?:\/\/).*/is;

/** A database's URL may hold its password. */
export const withoutPassword = (word: string): string => word.replace(DATABASE_URL, "$1…");

/** Checks the policy and the store, since one that Sprag could not open would stop every tool, in a client that hides why. */
export async function setupFor({
  policy,
  store,
  signingKey,
}: InstallOptions): Promise<{ setup: ProxySetup; policy: LoadedPolicy }> {
  const { loadPolicy } = await import("@sprag/policy");
  const loaded = await loadPolicy(policy, {
    callTool: () => Promise.reject(new Error("No server is running.")),
  });
  const isUrl = DATABASE_URL.test(store);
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
    store: isUrl ? store : resolve(store),
    signingKey: signingKey && resolve(signingKey),
  };
  return { setup, policy: loaded };
}
