import { readConfig, replaceConfig } from "./config-file.js";
import { applyEdits } from "./edits.js";
import { type Listing, listTools } from "./list-tools.js";
import { findServers, parseConfig, type ServerEntry } from "./servers.js";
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
  const tree = await parseConfig(path, file.text);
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
  const text = applyEdits(tree.text, edits);
  // A file that its client could not read is never written.
  await parseConfig(path, text);
  return { servers, apply: () => replaceConfig(file, text) };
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
