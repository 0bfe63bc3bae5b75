import { commandLineOf, proxyOption } from "./command-line.js";
import { envKeyOf, type ServerEntry } from "./servers.js";
import { NO_FIELDS } from "./tree.js";

/**
 * For each entry, another that is a different server and yet has its name in the ledger, so that the two would share
 * approvals and replays. That comes of copying an entry that has a proxy, and changing its address or environment.
 */
export function findTwins(entries: readonly ServerEntry[]): Map<ServerEntry, ServerEntry> {
  const byName = new Map<string, { entry: ServerEntry; server: string }[]>();
  for (const entry of entries) {
    const { name, server } = identityOf(entry);
    const group = byName.get(name) ?? [];
    group.push({ entry, server });
    byName.set(name, group);
  }
  const twins = new Map<ServerEntry, ServerEntry>();
  for (const group of byName.values()) {
    for (const { entry, server } of group) {
      const twin = group.find((other) => other.server !== server);
      if (twin) twins.set(entry, twin.entry);
    }
  }
  return twins;
}

/** What the entry's proxy names it by, and all that tells its server from another. */
function identityOf(entry: ServerEntry): { name: string; server: string } {
  const { fields, client, project } = entry;
  const line = commandLineOf(entry);
  if (typeof line === "string" || !line.proxy) return { name: entry.server, server: entry.server };
  const { words, proxy } = line;
  const own = words.slice(proxy.own);
  const env = [...(fields.get(envKeyOf(client))?.fields() ?? NO_FIELDS)].map(
    ([key, { value }]) => `${key}=${value}`,
  );
  const server = JSON.stringify([own, env.sort(), fields.get("cwd")?.value ?? project]);
  // With no --server, a proxy knows a command by its line alone, and a URL by its token and headers too.
  return { name: proxyOption(line, "--server") ?? (proxy.isRemote ? server : JSON.stringify(own)), server };
}
