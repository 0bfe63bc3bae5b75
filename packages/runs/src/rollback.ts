import { SpragError } from "@sprag/core";
import type { RunBook } from "./ledger/book.js";
import type { State } from "./ledger/records.js";
import type { RunFilter, RunPage } from "./ledger/view.js";
import { listed } from "./resources/copies/names.js";
import { labelOf, type Root, snapshotIn } from "./root/root.js";

type List = (filter: Pick<RunFilter, "before" | "limit">) => Promise<RunPage>;

interface Terms {
  readonly version: number;
  /** That version's state. */
  readonly kept: State;
  /** What the rollback changes. */
  readonly start: State;
  readonly keepMine: boolean | undefined;
}

const refusal = (problem: string) =>
  new SpragError("not_completed", `Nothing was rolled back, because ${problem}`);

/** The imports that have changed a file since a version, oldest first. */
export async function importsSince(list: List, version: number) {
  const found: { id: string; version: number }[] = [];
  let before: number | undefined;
  do {
    const page = await list({ before, limit: 200 });
    for (const { id, imported, changes, version: made = 0 } of page.runs)
      if (imported && made > version && changes.files > 0) found.push({ id, version: made });
    before = page.next;
  } while (before !== undefined);
  return found.sort((a, b) => a.version - b.version);
}

/**
 * An earlier version, with what the project's user has changed since then. A rollback takes back the work of runs, and
 * would otherwise delete the user's own once it was applied.
 *
 * @throws SpragError `not_completed`
 */
export async function restoredState(
  root: Root,
  book: RunBook,
  list: List,
  { version, kept, start, keepMine }: Terms,
): Promise<State> {
  const imports: { before: State; after: State }[] = [];
  const follows = root.members.some(({ resource }) => resource.files?.pull);
  for (const { id } of follows ? await importsSince(list, version) : []) {
    const record = await book.record(id);
    if (!record.kept || !record.sealed)
      throw refusal(
        `your own changes in version ${record.version} are no longer kept apart, and would be undone too. Name a later version, or export this one to a new folder.`,
      );
    imports.push({ before: record.start, after: record.sealed });
  }
  return root.gather(async ({ name, resource: { files }, site }) => {
    let snapshot = snapshotIn(kept, name);
    for (const { before, after } of imports) {
      const sides = { base: snapshotIn(before, name), ours: snapshot, theirs: snapshotIn(after, name) };
      const replayed = (await files?.replay?.(sides, keepMine, site)) ?? { snapshot, conflicts: [] };
      if (replayed.conflicts.length > 0)
        throw refusal(
          `you have since edited what runs wrote: ${listed(replayed.conflicts.map((path) => labelOf(name, path)))}. Pass --keep-mine, to keep those files as you have them.`,
        );
      snapshot = replayed.snapshot;
    }
    return files?.restore?.(snapshot, snapshotIn(start, name), site) ?? snapshot;
  });
}
