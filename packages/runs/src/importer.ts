import { SpragError, sameJson } from "@sprag/core";
import type { RunBook, RunContext } from "./ledger/book.js";
import type { RunRecord } from "./ledger/records.js";
import type { Pulled } from "./resources/resource.js";
import { startingState } from "./root/remote.js";
import { type Root, snapshotIn } from "./root/root.js";
import type { Runner } from "./runner.js";
import { inTurn } from "./system/lock.js";

interface Terms {
  readonly context: RunContext;
  readonly keepMine: boolean | undefined;
}

function refusal({ id, disposition, requestId, evidence }: RunRecord): SpragError {
  const cause =
    disposition === "pending"
      ? `waits for an owner, in the request ${requestId}. Run again once that is approved.`
      : `was not promoted. ${evidence[0]?.message}`;
  return new SpragError(
    "not_completed",
    `Nothing started, because the import of the project's changes, ${id}, ${cause}`,
  );
}

async function pullAll(root: Root, book: RunBook, runner: Runner, { context, keepMine }: Terms) {
  const canonical = await book.root();
  const start = await startingState(root, book, canonical);
  const pulls: Pulled<unknown>[] = [];
  const sealed = await root.gather(async ({ name, resource, site }) => {
    const terms = {
      canonical: snapshotIn(start, name),
      origin: snapshotIn(canonical.origin, name),
      keepMine,
    };
    const pulled = (await resource.files?.pull?.(terms, site)) ?? { snapshot: terms.canonical };
    pulls.push(pulled);
    return pulled.snapshot;
  });
  const project = pulls.flatMap(({ label }) => label ?? []).join("; ") || undefined;

  if (!sameJson(sealed.snapshots, start.snapshots)) {
    for (const waiting of await book.pendingImports()) {
      if (waiting.sealed?.fingerprint === sealed.fingerprint) throw refusal(waiting);
      await book.discard(waiting.id);
    }
    const opening = { contract: runner.contract.identity, start, project, imported: true } as const;
    const run = await book.begin(canonical, opening, context);
    await runner.submit({ run, sealed });
    const ended = await book.record(run.id);
    if (ended.disposition !== "promoted") throw refusal(ended);
  }
  for (const { record } of pulls) record?.();
  return project;
}

/**
 * Promotes what the projects of a root's resources have changed, as a run of its own, and says what they are at. The
 * contract is for agents, so only the policy's rules apply.
 *
 * @throws SpragError `not_completed` if that conflicts with canonical state, or a rule stops it.
 */
export async function importProjects(
  root: Root,
  book: RunBook,
  runner: Runner,
  terms: Terms,
): Promise<string | undefined> {
  if (!root.members.some(({ resource }) => resource.files?.pull)) return undefined;
  return inTurn(root.folder, "project", () => pullAll(root, book, runner, terms));
}
