import { type Effect, ERASED, effectsOf } from "@sprag/core";
import type { Copies, Copy, Fits } from "@sprag/firewall";
import { attempts, outbox, requests, runs, type Transaction } from "@sprag/ledger";
import { type DeferredCall, type RunDelivery, type RunRecord, runIn } from "./records.js";

const PAGE_SIZE = 50;
const NOT_MADE = "It has not been made yet. Resume its root's runs first.";

/** What runs keep outside history: their records, and their deferred calls. */
export const copiesOfRuns: Copies<number> = async (tx, fits, before = Number.MAX_SAFE_INTEGER) => {
  const page = await runs.page<RunRecord>(tx, { before, limit: PAGE_SIZE });
  const found: Copy[] = [];
  for (const run of page) if (!run.erased) found.push(...(await copiesIn(tx, fits, run)));
  return { found, last: page[PAGE_SIZE - 1]?.number };
};

async function copiesIn(tx: Transaction, fits: Fits, run: RunRecord): Promise<Copy[]> {
  const { id, root, mission, endedAt = run.startedAt } = run;
  const isWhole = fits({ mission, targets: [`runs/${root}`] }, endedAt);
  const undecided = run.deferred.map((call, index) => ({ call: { index, ...call }, due: true }));
  const calls = [...undecided, ...(await outbox.ofRun<RunDelivery>(tx, id))];
  const found: Copy[] = [];
  for (const { call, due } of calls) {
    if (call.erased || !(isWhole || fits({ mission, targets: await targetsOf(tx, call) }, endedAt))) continue;
    const about = { kind: "deferredCall", id: `${id}/${call.index}`, mission } as const;
    found.push(
      due ? { ...about, why: NOT_MADE } : { ...about, erase: (tx) => eraseCall(tx, id, call as RunDelivery) },
    );
  }
  if (!isWhole) return found;
  const why = whyRunStays(
    run,
    calls.some(({ due }) => due),
  );
  return [...found, { kind: "run", id, mission, ...(why ? { why } : { erase: (tx) => eraseRun(tx, run) }) }];
}

/** A promotion lists the plain fingerprint of each deferred call, against which a guess could be checked. */
export async function listsCallOn(tx: Transaction, { params }: Effect, target: string): Promise<boolean> {
  for (const { call, due } of await outbox.ofRun<RunDelivery>(tx, String(params.run)))
    if (call.erased || (!due && (await targetsOf(tx, call)).includes(target))) return true;
  return false;
}

/** A call that 0.1.0 deferred does not list its targets, but its attempt or its request does. */
async function targetsOf(
  tx: Transaction,
  call: DeferredCall & Partial<RunDelivery>,
): Promise<readonly string[]> {
  const { targets, attemptId, requestId } = call;
  if (targets) return targets;
  const made = attemptId
    ? (await attempts.get(tx, attemptId))?.claim
    : await requests.get(tx, requestId ?? "");
  return made ? effectsOf(made).flatMap((effect) => effect.targets) : [];
}

function whyRunStays({ disposition, publication }: RunRecord, hasCallsDue: boolean): string | undefined {
  if (disposition === "open") return "It is under way, or has lost its process.";
  if (disposition === "pending")
    return "It has not been decided. Answer and resume it, or discard it, first.";
  if (publication?.status === "due") return "It has not been written to its remote resources yet.";
  return hasCallsDue ? "It has a deferred call that has not been made yet." : undefined;
}

function eraseCall(tx: Transaction, run: string, call: RunDelivery): Promise<void> {
  const { index, tool, status, attemptId, requestId } = call;
  const left: RunDelivery = {
    erased: true,
    index,
    tool,
    status,
    attemptId,
    requestId,
    args: null,
    fingerprint: "",
  };
  return outbox.replace(tx, run, left);
}

/** Every field that stays is named. It counts as kept until a collection in its root has deleted its files. */
async function eraseRun(tx: Transaction, { root, id }: RunRecord): Promise<void> {
  const run = await runIn(tx, root, id);
  const { number, mission, actor, startedAt, endedAt, disposition, contract, base, version } = run;
  const { parent, first, repairs, rollbackTo, requestId, attemptId, changes, evidence, publication } = run;
  await runs.save<RunRecord>(tx, {
    ...{ id, number, root, mission, actor, startedAt, endedAt, disposition, contract, base, version },
    ...{ parent, first, repairs, rollbackTo, requestId, attemptId },
    began: run.began,
    imported: run.imported,
    branch: run.branch,
    erased: true,
    kept: true,
    changes: { files: changes.files, bytes: changes.bytes, listed: [] },
    evidence: evidence.map(({ code, check }) => ({ code, check, message: ERASED })),
    publication: publication && { status: publication.status },
    start: { fingerprint: "", snapshots: {} },
    deferred: [],
  });
}
