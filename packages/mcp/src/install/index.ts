import { didYouMean, SpragError } from "@sprag/core";
import { readConfig, replaceConfig } from "./config-file.js";
import { findServers } from "./servers.js";
import { type Change, changeServer, type ProxySetup } from "./wrap.js";

export type { ProxySetup };
export type ServerChange = Change & { readonly name: string; readonly project?: string };

/** What would change in a client's file. Nothing has been written yet. */
export interface InstallPlan {
  readonly servers: readonly ServerChange[];
  /** Writes the change, and returns the backup's path. It is absent when nothing would change. */
  readonly apply?: () => Promise<string>;
}

/**
 * Plans to put the proxy in front of the servers in an MCP client's file or, with no `setup`, to take it away.
 * Taking it away works from the file as it is now, so that other edits made since are kept.
 *
 * @throws SpragError `invalid_argument` for a file that cannot be understood, or a name in `only` that it lacks.
 */
export async function planInstall(
  path: string,
  { setup, only }: { readonly setup?: ProxySetup; readonly only?: readonly string[] },
): Promise<InstallPlan> {
  const { applyEdits } = await import("jsonc-parser");
  const file = await readConfig(path);
  const entries = await findServers(path, file.text);
  const names = entries.map(({ name }) => name);
  const unknown = only?.find((name) => !names.includes(name));
  if (unknown !== undefined) {
    const advice = didYouMean(unknown, names) || ` It has: ${names.join(", ")}.`;
    throw new SpragError("invalid_argument", `${path} has no server "${unknown}".${advice}`);
  }

  const servers = entries
    .filter(({ name }) => only?.includes(name) ?? true)
    .map((entry) => ({ name: entry.name, project: entry.project, ...changeServer(file.text, entry, setup) }));
  const edits = servers.flatMap((server) => ("edits" in server ? server.edits : []));
  if (edits.length === 0) return { servers };
  return { servers, apply: () => replaceConfig(file, applyEdits(file.text, edits)) };
}
