import { errorText, type Json, sameJson } from "@sprag/core";
import type { RunFinding, State } from "../ledger/records.js";
import { conflictAt, type Merged, type MergeSides } from "../resources/resource.js";
import { labelOf, type Member, type Root, snapshotIn } from "./root.js";

async function mergeOne({ resource, site }: Member, sides: MergeSides<Json>): Promise<Merged<Json>> {
  const { base, ours, theirs } = sides;
  const isUnchanged = (side: Json) =>
    resource.merge ? sameJson(side, base) : resource.fingerprint(side) === resource.fingerprint(base);
  if (isUnchanged(theirs)) return { snapshot: ours };
  if (isUnchanged(ours)) return { snapshot: theirs };
  // Even equal results conflict: two runs that each add 1 to a counter leave the same number.
  if (!resource.merge) return { snapshot: ours, conflicts: [conflictAt(undefined, false)] };
  try {
    return await resource.merge(sides, site);
  } catch (error) {
    return { snapshot: ours, conflicts: [{ message: `It could not be merged: ${errorText(error)}` }] };
  }
}

/** Merges a run's work, `theirs`, into a later canonical state. With conflicts, the result is fit only for a repair. */
export async function mergeStates(
  root: Root,
  { base, ours, theirs }: MergeSides<State>,
): Promise<{ readonly merged: State; readonly conflicts: readonly RunFinding[] }> {
  const conflicts: RunFinding[] = [];
  const merged = await root.gather(async (member) => {
    const { name } = member;
    const sides = {
      base: snapshotIn(base, name),
      ours: snapshotIn(ours, name),
      theirs: snapshotIn(theirs, name),
    };
    const found = await mergeOne(member, sides);
    for (const { path, message } of found.conflicts ?? [])
      conflicts.push({
        code: "conflict",
        check: "merge",
        resource: name,
        path,
        message: `${labelOf(name, path)}: ${message}`,
      });
    return found.snapshot;
  });
  return { merged, conflicts };
}
