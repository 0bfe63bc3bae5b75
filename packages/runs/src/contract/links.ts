import type { State } from "../ledger/records.js";
import { ancestorsOf } from "../resources/copies/names.js";
import { bufferOf } from "../resources/resource.js";
import { type Member, snapshotIn } from "../root/root.js";

/** The kernel gives up here too. */
const MAX_HOPS = 40;

/** Follows a link as the kernel would, through what was sealed and not the disk, which may still be changing. */
function leaves(path: string, folders: ReadonlySet<string>, links: ReadonlyMap<string, string>): boolean {
  const place: string[] = [];
  const ahead = path.split("/");
  for (let hops = 0; ahead.length > 0; ) {
    const step = ahead.shift() as string;
    if (step === "" || step === ".") continue;
    if (step === "..") {
      // Where a name is no folder here, a file system that ignores case may still find a link under it.
      if (!folders.has(place.join("/"))) return true;
      place.pop();
      continue;
    }
    const target = links.get([...place, step].join("/"));
    if (target === undefined) place.push(step);
    else if (target.startsWith("/")) return true;
    else if (++hops > MAX_HOPS) return false;
    else ahead.unshift(...target.split("/"));
  }
  return false;
}

/** The symlinks that lead out of a resource, with their targets. A change to one can redirect any other. */
async function escapingLinks({ name, resource, site }: Member, state: State): Promise<Map<string, string>> {
  const [folders, links] = [new Set<string>(), new Map<string, string>()];
  for await (const { path, after } of resource.diff(null, snapshotIn(state, name), site)) {
    for (const folder of ancestorsOf(path)) folders.add(folder);
    if (after?.form?.startsWith("folder")) folders.add(path);
    if (after?.form === "link") links.set(path, (await bufferOf(after)).toString());
  }
  return new Map([...links].filter(([path]) => leaves(path, folders, links)));
}

/** The links that leave `sealed`, but for those that left `start` in the same way. Only an import puts one there. */
export async function newEscapes(member: Member, start: State, sealed: State): Promise<[string, string][]> {
  const found = [...(await escapingLinks(member, sealed))];
  const imported = found.length > 0 ? await escapingLinks(member, start) : undefined;
  return found.filter(([path, target]) => imported?.get(path) !== target);
}
