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
import { coverageOf, describeCoverage, endingServers, timeoutOption } from "./listing.js";

interface InstallOptions {
  readonly config: string;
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

async function setupFor({ policy, store, signingKey }: InstallOptions): Promise<ProxySetup> {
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

function describe(server: ServerChange, undo?: boolean): string[] {
  const name = server.project ? `${server.name} (in ${server.project})` : server.name;
  if (server.did === "skipped") return [`${name}: ${undo ? "NOT UNDONE" : "NOT GOVERNED"}: ${server.why}.`];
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
      "Edits an MCP client's file so that it starts each server through sprag proxy. It shows the change and keeps a backup. It starts each server once, to say which tools have no mapping. It exits 1 if a server is left ungoverned.",
    )
    .requiredOption(
      "--config <file>",
      "the client's file, such as .mcp.json, config.toml, opencode.json or settings.json",
    )
    .option("--policy <file>", "the policy file", "sprag.yaml")
    .addOption(storeOption())
    .option("--signing-key <file>", "a private JWK; PostgreSQL needs one")
    .option("--server <names...>", "only these servers")
    .option("--undo", "take the proxy away, and keep other edits")
    .option("--dry-run", "show the change, and write and start nothing")
    .option("--no-list", "do not start the servers to list their tools")
    .addOption(timeoutOption())
    .addHelpText(
      "after",
      examples("install --config .mcp.json --policy sprag.yaml", "install --config .mcp.json --undo"),
    )
    .action(install);
}

async function install(options: InstallOptions): Promise<void> {
  const { config, undo, dryRun } = options;
  const [{ planInstall }, { loadPolicy }] = await Promise.all([
    import("@sprag/mcp"),
    import("@sprag/policy"),
  ]);
  // A policy or a store that the proxy could not open would stop every server, in a client that hides why.
  const callTool = () => Promise.reject(new Error("No server is running."));
  const policy = undo ? undefined : await loadPolicy(options.policy, { callTool });
  const setup = undo ? undefined : await setupFor(options);
  const listWithinMs = options.list && !dryRun ? options.timeout * 1000 : undefined;
  const { servers, apply } = await endingServers(() =>
    planInstall(config, { setup, only: options.server, listWithinMs }),
  );
  const backup = dryRun ? undefined : await apply?.();

  print(...servers.flatMap((server) => describe(server, undo)));
  if (policy)
    print(
      ...describeCoverage(servers.flatMap(({ listing }) => (listing ? coverageOf(policy, listing) : []))),
    );
  if (backup) print(`Wrote ${config}. Restart the client. The file as it was is in ${backup}`);
  else print(apply ? "This was a dry run. Nothing was written." : "Nothing to change.");
  const left = servers.filter(({ did }) => did === "skipped");
  if (left.length === 0) return;
  process.exitCode = EXIT.refused;
  const names = left.map(({ name }) => name).join(", ");
  warn(
    undo
      ? `sprag: Still behind the proxy: ${names}.`
      : `sprag: Not governed: ${names}. To leave a server so on purpose, name the others with --server.`,
  );
}
