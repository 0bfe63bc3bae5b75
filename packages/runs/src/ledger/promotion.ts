import { type CallRecord, clip, digestOf, type Json, sameJson } from "@sprag/core";
import { defineEffect, type EffectDefinition } from "@sprag/effects";
import type { LocalCheck, LocalEffect } from "@sprag/firewall";
import { attempts, outbox, receipts, requests, runs, type Transaction } from "@sprag/ledger";
import { z } from "zod";
import { copiesOfRuns, listsCallOn } from "./erasure.js";
import { type Mark, markOf, type RootRecord, type RunRecord, rootIn } from "./records.js";

/** What a run's receipt says, and what a rule on `sprag.run.promote` is given. */
export interface PromotionParams {
  readonly root: string;
  readonly run: string;
  readonly disposition: "promoted" | "quarantined" | "conflict";
  /** The contract's digest. */
  readonly contract: string;
  /** The canonical state that it was checked against. A promotion replaces that. */
  readonly base: Mark;
  /** Where it began, if it was merged with a later state. */
  readonly began?: Mark;
  /** Set for an import of what the project has changed. */
  readonly imported?: true;
  readonly before: Mark;
  readonly after: Mark;
  readonly candidate: string | null;
  /** The hash of the receipt of the run that this one repairs, if that was quarantined on the same base. */
  readonly parent: string | null;
  /** The same for any other repair: of a conflict, or on a later base. */
  readonly repairs?: string;
  readonly rollbackTo: number | null;
  /** The digest of the run's evidence. */
  readonly evidence: string;
  /** `paths` are the first 200, each as `resource/path`. */
  readonly changes: { readonly files: number; readonly bytes: number; readonly paths: readonly string[] };
  readonly deferred: readonly { readonly tool: string; readonly fingerprint: string }[];
}

const aMark = z.strictObject({ version: z.int(), fingerprint: z.string() });

/**
 * The effect of deciding a run, `sprag.run.promote`, for a rule to name. A passing contract allows it unless a rule
 * says otherwise.
 *
 * @example
 * const rule = { name: "big-runs", effect: promotion, action: "ask", when: ({ params }) => params.changes.files > 20 };
 */
export const promotion: EffectDefinition<PromotionParams, PromotionParams> = defineEffect<
  PromotionParams,
  PromotionParams
>({
  type: "sprag.run.promote",
  params: z.strictObject({
    root: z.string(),
    run: z.string(),
    disposition: z.enum(["promoted", "quarantined", "conflict"]),
    contract: z.string(),
    base: aMark,
    began: aMark.optional(),
    imported: z.literal(true).optional(),
    before: aMark,
    after: aMark,
    candidate: z.string().nullable(),
    parent: z.string().nullable(),
    repairs: z.string().optional(),
    rollbackTo: z.int().nullable(),
    evidence: z.string(),
    changes: z.strictObject({ files: z.int(), bytes: z.int(), paths: z.array(z.string()) }),
    deferred: z.array(z.strictObject({ tool: z.string(), fingerprint: z.string() })),
  }),
  target: ({ root }) => `runs/${root}`,
  describe: promotionText,
  // The run's own record tells a retry from a first try.
  onRepeat: "run",
});

const MAX_NAMED_PATHS = 3;

/** A run is told by its files, since its id and its root's say nothing to a person. */
function promotionText({ disposition, imported, rollbackTo, changes, deferred }: PromotionParams): string {
  const counted = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;
  const named = changes.paths.slice(0, MAX_NAMED_PATHS).map((path) => clip(path, 80));
  if (changes.files > named.length) named.push("…");
  const files = `${counted(changes.files, "file")}${changes.files > 0 ? ` (${named.join(", ")})` : ""}`;
  if (disposition !== "promoted") return `End a run as ${disposition}, without its changes to ${files}`;
  if (rollbackTo !== null) return `Roll back to version ${rollbackTo}, which changes ${files}`;
  if (imported) return `Import the project's own changes to ${files}`;
  const calls = deferred.length > 0 ? ` and makes ${counted(deferred.length, "deferred call")}` : "";
  return `Promote a run that changes ${files}${calls}`;
}

export function isUndecided({ disposition }: RunRecord): boolean {
  return disposition === "open" || disposition === "pending";
}

/** The run as it would end now. The ledger alone says how: a caller cannot choose. */
function ending(root: RootRecord, run: RunRecord): RunRecord & Pick<PromotionParams, "disposition"> {
  const moved = root.version !== run.base.version;
  if (run.evidence.some(({ code }) => code !== "conflict")) return { ...run, disposition: "quarantined" };
  if (!moved && run.evidence.length === 0)
    return { ...run, disposition: "promoted", version: root.version + 1 };
  const message = `Canonical state moved from version ${run.base.version} to ${root.version} before the run was decided. Repair it, to merge the two.`;
  const evidence =
    run.evidence.length > 0 ? run.evidence : [{ code: "conflict", check: "canonical", message } as const];
  return { ...run, disposition: "conflict", evidence };
}

/** The only params with which a sealed run can be decided now. */
export async function paramsFor(tx: Transaction, sealed: RunRecord): Promise<PromotionParams> {
  const root = await rootIn(tx, sealed.root);
  const run = ending(root, sealed);
  const { version, changes } = run;
  const candidate = run.sealed?.fingerprint ?? null;
  const promoted = version !== undefined && candidate !== null;
  return {
    root: root.id,
    run: run.id,
    disposition: run.disposition,
    contract: run.contract.digest,
    base: run.base,
    ...(run.began && { began: run.began }),
    ...(run.imported && { imported: true }),
    before: markOf(root),
    after: promoted ? { version, fingerprint: candidate } : markOf(root),
    candidate,
    ...(await parentClaims(tx, run)),
    rollbackTo: run.rollbackTo ?? null,
    evidence: digestOf(run.evidence),
    changes: {
      files: changes.files,
      bytes: changes.bytes,
      paths: changes.listed.map(({ resource, path }) => (path ? `${resource}/${path}` : resource)),
    },
    deferred: promoted ? run.deferred.map(({ tool, fingerprint }) => ({ tool, fingerprint })) : [],
  };
}

export async function receiptOf(
  tx: Transaction,
  run: RunRecord | undefined,
): Promise<receipts.StoredReceipt | undefined> {
  const attempt = run?.attemptId === undefined ? undefined : await attempts.get(tx, run.attemptId);
  return attempt?.settlement && receipts.get(tx, attempt.settlement.seq);
}

async function parentClaims(
  tx: Transaction,
  run: RunRecord,
): Promise<Pick<PromotionParams, "parent" | "repairs">> {
  const parent = run.parent === undefined ? undefined : await runs.get<RunRecord>(tx, run.parent);
  const hash = (await receiptOf(tx, parent))?.hash;
  if (!parent || hash === undefined) return { parent: null };
  const isInPlace = parent.disposition === "quarantined" && sameJson(parent.base, run.base);
  return isInPlace ? { parent: hash } : { parent: null, repairs: hash };
}

/** Takes a run's question away from its owners, once no answer could matter. */
export async function withdrawRequest(tx: Transaction, { requestId }: RunRecord): Promise<void> {
  const request = requestId === undefined ? undefined : await requests.get(tx, requestId);
  if (request?.status === "pending" || request?.status === "approved")
    await requests.save(tx, { ...request, status: "withdrawn" });
}

/** Withdraws the request of a run whose process was lost between asking and recording that it had. */
export async function withdrawUnrecorded(tx: Transaction, run: RunRecord): Promise<void> {
  for (const { id, status, effect } of await requests.openIn(tx, run.mission))
    if (status === "pending" && effect.type === promotion.type && effect.params.run === run.id)
      await withdrawRequest(tx, { ...run, requestId: id });
}

const stateOf = (root: RootRecord | undefined): Json => (root ? { ...markOf(root) } : null);

export const PROMOTION_EFFECT: LocalEffect = {
  definition: promotion,
  check: checkPromotion,
  copies: copiesOfRuns,
  listsCallOn,
};

async function checkPromotion(tx: Transaction, call: CallRecord): Promise<LocalCheck> {
  const params = call.effect.params as unknown as PromotionParams;
  const root = await runs.root<RootRecord>(tx, params.root);
  const run = await runs.get<RunRecord>(tx, params.run);
  const found = { before: stateOf(root), stillTrue: false, byDefault: "allow" } as const;
  if (!root || !run?.sealed || !isUndecided(run) || !sameJson(await paramsFor(tx, run), params)) {
    const message = "The ledger has no sealed run that would end like this now.";
    return { ...found, refusal: { decision: "REJECT", reasons: [{ code: "stale", moved: [], message }] } };
  }

  const { sealed } = run;
  const ended = ending(root, run);
  const promoted = ended.disposition === "promoted";
  return {
    ...found,
    withheld: promoted ? undefined : `The run was not promoted: ${ended.evidence[0]?.message}`,
    change: {
      expected: { version: root.version + 1, fingerprint: sealed.fingerprint },
      async apply(tx, attemptId) {
        await withdrawRequest(tx, run);
        const publication = promoted ? run.publication : undefined;
        await runs.save(tx, { ...ended, deferred: [], publication, attemptId, endedAt: tx.now });
        if (promoted) {
          await runs.saveRoot(tx, { ...root, ...sealed, version: root.version + 1, run: run.id });
          for (const [index, deferred] of run.deferred.entries())
            await outbox.save(tx, run, { ...deferred, index, status: "queued" }, true);
        }
        return stateOf(await rootIn(tx, root.id));
      },
    },
  };
}
