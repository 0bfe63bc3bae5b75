import type { ServerChange } from "@sprag/mcp";
import { EXIT } from "../../output/exit.js";
import { print, warn } from "../../output/terminal.js";
import { coverageOf, describeCoverage, endingServers } from "../mcp/listing.js";
import { type InstallOptions, saveDatabaseUrl, setupFor } from "./setup.js";

/** The line that is replaced may have a database's URL, with its password. */
const withoutUrl = (word: string) => word.replace(/\b(postgres(?:ql)?:\/\/).*/is, "$1…");

function describe(server: ServerChange, undo?: boolean): string[] {
  const name = server.project ? `${server.name} (in ${server.project})` : server.name;
  if (server.did === "skipped") return [`${name}: ${undo ? "NOT UNDONE" : "NOT GOVERNED"}: ${server.why}.`];
  if (server.did === "kept")
    return [`${name}: unchanged, ${server.governed ? "behind" : "not behind"} the proxy`];
  const line = (words: readonly string[]) => words.map(withoutUrl).join(" ");
  return [`${name}: ${server.did}`, `  - ${line(server.before)} …`, `  + ${line(server.after)} …`];
}

/** Puts the proxy in front of the servers in an MCP client's file, or takes it away. */
export async function installProxy(config: string, options: InstallOptions): Promise<void> {
  const { undo, dryRun } = options;
  const { planInstall } = await import("@sprag/mcp");
  const installation = undo ? undefined : await setupFor(options);
  const { setup, policy } = installation ?? {};
  const listWithinMs = options.list && !dryRun ? options.timeout * 1000 : undefined;
  const { servers, apply } = await endingServers(() =>
    planInstall(config, {
      setup: setup && { ...setup, ask: options.ask },
      only: options.server,
      listWithinMs,
    }),
  );
  if (installation && !dryRun) saveDatabaseUrl(installation);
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
