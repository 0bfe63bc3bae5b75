import { realpathSync } from "node:fs";
import { resolve } from "node:path";
import { SpragError } from "@sprag/core";
import { hasLedgerFolder } from "@sprag/ledger";
import type { ProxySetup, ServerChange } from "@sprag/mcp";
import type { Command } from "commander";
import { storeOption } from "../../input/default-store.js";
import { readPrivateKey } from "../../input/key-files.js";
import { EXIT } from "../../output/exit.js";
import { examples } from "../../output/layout.js";
import { print, warn } from "../../output/terminal.js";

interface InstallOptions {
  readonly config: string;
  readonly policy: string;
  readonly store: string;
  readonly signingKey?: string;
  readonly server?: readonly string[];
  readonly undo?: boolean;
  readonly dryRun?: boolean;
}

const DATABASE_URL = /\b(postgres(?:ql)?:\/\/).*/is;

/** A policy or a store that the proxy could not open would stop every server, in a client that hides why. */
async function setupFor({ policy, store, signingKey }: InstallOptions): Promise<ProxySetup> {
  const { loadPolicy } = await import("@sprag/policy");
  await loadPolicy(policy, { callTool: () => Promise.reject(new Error("No server is running.")) });
  const isUrl = DATABASE_URL.test(store);
  if (signingKey !== undefined) await readPrivateKey(signingKey);
  else if (isUrl) throw new SpragError("invalid_argument", "A PostgreSQL store needs --signing-key.");
  if (store === ":memory:" || (!isUrl && !hasLedgerFolder(resolve(store)))) {
    throw new SpragError(
      "invalid_argument",
      "--store must be a file in a folder that exists, or a postgres:// URL, so that owners can open it too.",
    );
  }
  // A client starts servers from any folder, and often without the PATH of a shell.
  const script = realpathSync(process.argv[1] ?? "");
  if (script.includes("_npx"))
    warn("This sprag is in npx's cache, which may be cleared. Install it, and run this again.");
  const loaders = script.endsWith(".ts") ? process.execArgv : [];
  return {
    launcher: [process.execPath, ...loaders, script],
    policy: resolve(policy),
    store: isUrl ? store : resolve(store),
    signingKey: signingKey && resolve(signingKey),
  };
}

function describe(server: ServerChange): string[] {
  const name = server.project ? `${server.name} (in ${server.project})` : server.name;
  if (server.did === "skipped") return [`${name}: NOT GOVERNED: ${server.why}.`];
  if (server.did === "kept")
    return [`${name}: unchanged, ${server.governed ? "behind" : "not behind"} the proxy`];
  // A database's URL may hold its password.
  const line = (words: readonly string[]) => words.map((word) => word.replace(DATABASE_URL, "$1…")).join(" ");
  return [`${name}: ${server.did}`, `  - ${line(server.before)} …`, `  + ${line(server.after)} …`];
}

/** Adds `install`. */
export function addInstallCommand(program: Command): void {
  program
    .command("install")
    .summary("put the proxy in front of an MCP client's servers")
    .description(
      "Edits an MCP client's file so that it starts each server through sprag proxy. It shows the change and keeps a backup. It exits 1 if no server ends up behind the proxy.",
    )
    .requiredOption("--config <file>", "the client's JSON file, with mcpServers")
    .option("--policy <file>", "the policy file", "sprag.yaml")
    .addOption(storeOption())
    .option("--signing-key <file>", "a private JWK; PostgreSQL needs one")
    .option("--server <names...>", "only these servers")
    .option("--undo", "take the proxy away, and keep other edits")
    .option("--dry-run", "show the change, and write nothing")
    .addHelpText(
      "after",
      examples("install --config .mcp.json --policy sprag.yaml", "install --config .mcp.json --undo"),
    )
    .action(async (options: InstallOptions) => {
      const { planInstall } = await import("@sprag/mcp");
      const setup = options.undo ? undefined : await setupFor(options);
      const { servers, apply } = await planInstall(options.config, { setup, only: options.server });
      const backup = options.dryRun ? undefined : await apply?.();
      print(...servers.flatMap(describe));
      if (backup) print(`Wrote ${options.config}. Restart the client. The file as it was is in ${backup}`);
      else print(apply ? "This was a dry run. Nothing was written." : "Nothing to change.");
      if (servers.every(({ did }) => did === "skipped")) process.exitCode = EXIT.refused;
    });
}
