import { isPostgresUrl } from "@sprag/ledger";
import { hasStoreInEnv } from "./command-line.js";
import { readConfig, replaceConfig } from "./config-file.js";
import { applyEdits, type Edit } from "./edits.js";
import { type Listing, listTools } from "./list-tools.js";
import { findServers, parseConfig, type ServerEntry } from "./servers.js";
import { removeStoreVariable, setStoreVariable } from "./store-variable.js";
import type { Tree } from "./tree.js";
import { findTwins } from "./twins.js";
import { type Change, keep, type ProxySetup, unwrap, wrap } from "./wrap.js";

export { planHooks } from "./hooks.js";
export type { Listing, ProxySetup };

export type ServerChange = Change & {
  readonly name: string;
  readonly project?: string;
  /** Present where its tools were asked for. */
  readonly listing?: Listing;
};

/** What would change in a client's file. Nothing has been written yet. */
export interface InstallPlan {
  readonly servers: readonly ServerChange[];
  /** Writes the change, and returns the backup's path. It is absent when nothing would change. */
  readonly apply?: () => Promise<string>;
}

interface InstallOptions {
  readonly setup?: ProxySetup;
  readonly only?: readonly string[];
  /** Asks each server that ends up behind this proxy for its tools, and waits this long for each. */
  readonly listWithinMs?: number;
}

/**
 * Plans to put the proxy in front of the servers in an MCP client's file or, with no `setup`, to take it away.
 * Taking it away works from the file as it is now, so that other edits made since are kept.
 *
 * @throws SpragError `invalid_argument` for a file that cannot be understood, or a name in `only` that it lacks.
 */
export async function planInstall(
  path: string,
  { setup, only, listWithinMs }: InstallOptions,
): Promise<InstallPlan> {
  const file = await readConfig(path);
  const isNamed = ({ name }: ServerEntry) => only?.includes(name) ?? true;
  const saved = await parseConfig(path, file.text);
  const tree = setup ? saved : await withoutStoreVariables(path, saved, isNamed);
  const entries = findServers(path, tree, only);
  const twins = findTwins(entries);
  const planned = entries.map((entry) => ({
    entry,
    change: !isNamed(entry)
      ? keep(entry)
      : setup
        ? wrap(tree, entry, setup, twins.get(entry))
        : unwrap(tree, entry),
  }));
  const asked = planned.flatMap(({ entry, change }) =>
    !isNamed(entry) || entry.isOff || change.did === "skipped" || "byHand" in change ? [] : entry,
  );
  const listings = setup && listWithinMs ? await listTools(path, asked, listWithinMs) : [];

  const servers = planned.map(({ entry, change }): ServerChange => {
    const { name, project } = entry;
    const listing = listings[asked.indexOf(entry)];
    // To wrap it would cut the client off from a server that works.
    if (change.did === "wrapped" && listing?.unusable)
      return { name, project, did: "skipped", why: listing.unusable };
    return { name, project, listing, ...change };
  });
  const edits = servers.flatMap((server) => ("edits" in server ? server.edits : []));
  if (edits.length === 0) return { servers };
  const rewritten = await edited(path, tree, edits);
  const storeEdits = findServers(path, rewritten).flatMap((entry, index) => {
    if (!setup || !("edits" in (servers[index] as ServerChange))) return [];
    if (isPostgresUrl(setup.store)) return setStoreVariable(rewritten, entry, setup.store);
    return hasStoreInEnv(entries[index] as ServerEntry) ? removeStoreVariable(rewritten, entry) : [];
  });
  const { text } = await edited(path, rewritten, storeEdits);
  return { servers, apply: () => replaceConfig(file, text) };
}

/** The result is parsed, so a file that its client could not read is never written. */
async function edited(path: string, tree: Tree, edits: readonly Edit[]): Promise<Tree> {
  return edits.length === 0 ? tree : parseConfig(path, applyEdits(tree.text, edits));
}

/** The first step of an undo. An entry that cannot be unwrapped keeps its variable, since its proxy stays. */
async function withoutStoreVariables(
  path: string,
  tree: Tree,
  isNamed: (entry: ServerEntry) => boolean,
): Promise<Tree> {
  const removals = findServers(path, tree).map((entry) =>
    isNamed(entry) && hasStoreInEnv(entry) ? removeStoreVariable(tree, entry) : [],
  );
  const bare = await edited(path, tree, removals.flat());
  const canUnwrap = findServers(path, bare).map((entry) => unwrap(bare, entry).did === "unwrapped");
  return edited(path, tree, removals.filter((_, index) => canUnwrap[index]).flat());
}

/**
 * The tools of each server in an MCP client's file. It starts the servers, and calls none of their tools.
 *
 * @throws SpragError `invalid_argument` for a file that cannot be understood.
 */
export async function listServers(path: string, timeoutMs: number): Promise<Listing[]> {
  const { text } = await readConfig(path);
  return listTools(path, findServers(path, await parseConfig(path, text)), timeoutMs);
}
