import type { RunBook } from "../ledger/book.js";
import type { Retention } from "../ledger/retention.js";
import { alone } from "../system/lock.js";
import type { Root } from "./root.js";
import { retireViews } from "./views.js";

/**
 * Deletes what retention no longer keeps, and gives the runs that have just expired, unless anything else is at work in
 * the root. Unless it is `thorough`, or a run has been erased, it reads no content where no run has just died.
 */
export function collect(
  root: Root,
  book: RunBook,
  retention: Retention,
  thorough: boolean,
): Promise<string[] | undefined> {
  return alone(root.folder, async () => {
    const { dead, live, erased } = await book.expire(retention);
    if (erased.length > 0) await retireViews(root, (await book.root()).version);
    for (const copy of root.leftovers()) await root.discard(copy);
    if (thorough || dead.length > 0) await root.sweep(live, thorough || erased.length > 0);
    if (erased.length > 0) await book.collected(erased);
    root.removeOrphans();
    return dead;
  });
}
