import type { Flaw } from "../resource.js";
import type { Listings } from "./stamps.js";
import { beneath } from "./tree.js";

/** The kernel gives up here too. */
const MAX_HOPS = 40;

/** Follows a link as the kernel would, through the sealed trees and not the disk, which may still be changing. */
function leaves(path: string, listings: Listings, links: ReadonlyMap<string, string>): boolean {
  const place: string[] = [];
  const ahead = path.split("/");
  for (let hops = 0; ahead.length > 0; ) {
    const step = ahead.shift() as string;
    if (step === "" || step === ".") continue;
    if (step === "..") {
      // Where a name is no folder here, a file system that ignores case may still find a link under it.
      if (!listings.has(place.join("/")) || place.pop() === undefined) return true;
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

/** A flaw for each symlink that leads out of the tree. Every one is followed, since a change elsewhere can redirect it. */
export function escapingLinks(listings: Listings): Flaw[] {
  const links = new Map<string, string>();
  for (const [folder, { tree }] of listings)
    for (const entry of tree) if (entry[1] === "link") links.set(beneath(folder, entry[0]), entry[4]);
  return [...links]
    .filter(([path]) => leaves(path, listings, links))
    .map(([path, target]) => ({
      path,
      message: `It is a symlink that leaves the candidate, to ${target}. Remove it, or make it relative and keep it inside.`,
    }));
}
