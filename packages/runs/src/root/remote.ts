import { errorText, SpragError, sameJson } from "@sprag/core";
import type { RunBook } from "../ledger/book.js";
import type { Publication, RootRecord, RunFinding, State } from "../ledger/records.js";
import { type Member, type Root, snapshotIn } from "./root.js";

/** The remote resources that a run changed. */
export function toPublish(root: Root, start: State, sealed: State): Member[] {
  return root.members.filter(
    ({ name, resource }) =>
      resource.remote &&
      resource.fingerprint(snapshotIn(start, name)) !== resource.fingerprint(snapshotIn(sealed, name)),
  );
}

/** Writes a promoted run to its remote resources, if that is still due. A failure leaves it due, with the reason. */
export async function publish(
  root: Root,
  book: RunBook,
  id: string | undefined,
): Promise<Publication | undefined> {
  if (id === undefined || !root.members.some(({ resource }) => resource.remote)) return undefined;
  const { disposition, start, sealed, publication: found } = await book.record(id);
  if (disposition !== "promoted" || found?.status !== "due" || !sealed) return found;
  let publication: Publication = { status: "done" };
  try {
    for (const { name, resource, site } of toPublish(root, start, sealed)) {
      if (await resource.remote?.push(snapshotIn(start, name), snapshotIn(sealed, name), site)) continue;
      const message = `Somebody else wrote to ${name} before this run's version reached it. Their write stands.`;
      publication = { status: "overtaken", message };
    }
  } catch (error) {
    publication = { status: "due", message: errorText(error) };
  }
  await book.published(id, publication);
  return publication;
}

/**
 * What a run starts from: canonical state, with what its remote resources hold now.
 *
 * @throws SpragError `resource_unavailable` while the last promotion has not reached them, since a run would undo it.
 */
export async function startingState(root: Root, book: RunBook, canonical: RootRecord): Promise<State> {
  const publication = await publish(root, book, canonical.run);
  if (publication?.status === "due")
    throw new SpragError(
      "resource_unavailable",
      `Version ${canonical.version} is not published yet: ${publication.message}`,
    );
  return root.gather(({ name, resource, site }) =>
    resource.remote ? resource.remote.pull(site) : snapshotIn(canonical, name),
  );
}

/** A conflict for each remote resource that somebody has written to since `start`. */
export async function remoteConflicts(root: Root, start: State): Promise<RunFinding[]> {
  const conflicts: RunFinding[] = [];
  for (const { name, resource, site } of root.members) {
    if (!resource.remote || sameJson(await resource.remote.pull(site), snapshotIn(start, name))) continue;
    const message = `Somebody else wrote to ${name} during the run. Run again, or repair it.`;
    conflicts.push({ code: "conflict", check: "remote", resource: name, message });
  }
  return conflicts;
}
