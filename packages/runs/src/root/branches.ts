import { errorText } from "@sprag/core";
import type { RunBook } from "../ledger/book.js";
import type { RunRecord } from "../ledger/records.js";
import { type Root, snapshotIn } from "./root.js";

export const hasBranches = (root: Root): boolean =>
  root.members.some(({ resource }) => resource.files?.branch);

/** Makes a promoted run a branch of each repository, if that is still due. A failure leaves it due, with a warning. */
export async function makeBranches(root: Root, book: RunBook, run: RunRecord): Promise<void> {
  const { id, sealed } = run;
  if (run.disposition !== "promoted" || run.imported || run.branch !== undefined || !sealed) return;
  let branch: string | undefined;
  try {
    for (const { name, resource, site } of root.members)
      branch = (await resource.files?.branch?.(id, snapshotIn(sealed, name), site)) ?? branch;
  } catch (error) {
    process.emitWarning(
      `The run ${id} is promoted, but has no branch yet: ${errorText(error)}`,
      "SpragWarning",
    );
    return;
  }
  if (branch !== undefined) await book.branched(id, branch);
}
