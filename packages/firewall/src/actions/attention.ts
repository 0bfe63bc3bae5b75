import {
  type AttemptRecord,
  digestOf,
  type Effect,
  endOfRequest,
  isAlias,
  type Reviewed,
  SpragError,
} from "@sprag/core";
import {
  attempts,
  deadlines,
  gauges,
  requests,
  type Transaction,
  unconsumed,
  views,
  WHOLE_LEDGER,
} from "@sprag/ledger";
import { recordDue } from "../engine/deadlines.js";
import type { Engine } from "../engine/engine.js";
import type { Acting } from "../engine/extensions.js";
import type { OwnerRecords } from "../owners/records.js";
import { notFound } from "./answers.js";
import { unresolved } from "./unresolved.js";

/** Something that a person must look at. */
export interface AttentionEntry {
  readonly kind: "unknown" | "mismatch" | "lapsed" | "expired" | "unconsumed" | "breaker";
  /** What to give `owner.review`, or for an `unknown` attempt `owner.resolve`. */
  readonly id: string;
  readonly scope: string;
  /** A breaker has no mission, and no effect. */
  readonly mission?: string;
  readonly effect?: Effect;
  readonly description?: string;
  /** Since when it has needed attention. For an `unknown` attempt, it is the time of its claim. */
  readonly at: number;
  /** What is wrong, in a sentence. */
  readonly message: string;
  readonly attemptId?: string;
  readonly requestId?: string;
  /** The state or the breaker. */
  readonly name?: string;
}

const ALL = { from: Number.MAX_SAFE_INTEGER, limit: Number.MAX_SAFE_INTEGER };

/** Oldest first. With no scope, it reads only the scopes that the indexes show to have something. */
export async function attention(engine: Engine, only: string | undefined): Promise<AttentionEntry[]> {
  const scopes = only === undefined ? await engine.read(WHOLE_LEDGER, scopesToLookAt) : [only];
  const found: AttentionEntry[][] = [];
  for (const scope of scopes)
    found.push(await engine.read(scope, async (tx) => attentionIn(tx, await engine.owners.recordsIn(tx))));
  return found.flat().sort((left, right) => left.at - right.at);
}

async function scopesToLookAt(tx: Transaction): Promise<string[]> {
  const breakers = await gauges.declared(tx, "breaker", "");
  const found = await Promise.all([
    attempts.scopesWithOpen(tx),
    views.scopesWithMismatches(tx),
    deadlines.scopesWithDue(tx, ["end"]),
    deadlines.scopesWithDue(tx, ["attention"], ALL.from),
    unconsumed.scopesWithOverdue(tx),
    ...breakers.map(async (breaker) =>
      (await gauges.scopesWithOpenCircuits(tx, breaker)).map(({ scope }) => scope),
    ),
  ]);
  return [...new Set(found.flat())];
}

/** With `limit`, it loads no more than that of the kinds that can pile up. */
export async function attentionIn(
  tx: Transaction,
  owners: OwnerRecords,
  limit = ALL.limit,
): Promise<AttentionEntry[]> {
  const found = await Promise.all([
    unknownIn(tx, owners),
    mismatchesIn(tx, limit),
    ranOutIn(tx, owners, limit),
    unconsumedIn(tx, limit),
    breakersIn(tx),
  ]);
  return found.flat();
}

function about({
  attemptId,
  scope,
  mission,
  effect,
  description,
}: Omit<AttemptRecord["claim"], "holdings" | "readsBack">) {
  return {
    id: attemptId,
    attemptId,
    scope,
    mission,
    effect,
    ...(description !== undefined && { description }),
  };
}

async function unknownIn(tx: Transaction, owners: OwnerRecords): Promise<AttentionEntry[]> {
  const message = "It may or may not have happened.";
  return (await unresolved(tx, owners)).map((claim) => ({
    kind: "unknown",
    ...about(claim),
    at: claim.at,
    message,
  }));
}

async function mismatchesIn(tx: Transaction, limit: number): Promise<AttentionEntry[]> {
  const found = await Promise.all(
    (await views.mismatches(tx, { ...ALL, limit })).map(({ id }) => attempts.get(tx, id)),
  );
  const message = "Its tool finished, and the target is not as expected.";
  return found.flatMap((attempt) =>
    attempt?.settlement
      ? { kind: "mismatch", ...about(attempt.claim), at: attempt.settlement.at, message }
      : [],
  );
}

async function ranOutIn(tx: Transaction, owners: OwnerRecords, limit: number): Promise<AttentionEntry[]> {
  const due = await Promise.all([deadlines.due(tx, "end"), deadlines.due(tx, "attention", ALL.from)]);
  const found = await Promise.all(
    due
      .flat()
      .slice(0, limit)
      .map(({ requestId }) => owners.request(requestId)),
  );
  return found.flatMap((request) => {
    if (request?.status !== "expired" && request?.status !== "lapsed") return [];
    const { id, status: kind, scope, mission, effect, description } = request;
    const at = endOfRequest({ ...request, status: kind === "lapsed" ? "approved" : "pending" });
    const message =
      kind === "lapsed" ? "It was approved, and nobody made the call in time." : "Nobody answered in time.";
    return {
      kind,
      id,
      requestId: id,
      scope,
      mission,
      effect,
      ...(description !== undefined && { description }),
      at,
      message,
    };
  });
}

async function unconsumedIn(tx: Transaction, limit: number): Promise<AttentionEntry[]> {
  const found = (await unconsumed.overdue(tx))
    .slice(0, limit)
    .map(async ({ attemptId, name, dueAt }): Promise<AttentionEntry[]> => {
      const attempt = await attempts.get(tx, attemptId);
      const message = `It established "${name}", and no step has consumed that in time.`;
      return attempt ? [{ kind: "unconsumed", ...about(attempt.claim), name, at: dueAt, message }] : [];
    });
  return (await Promise.all(found)).flat();
}

/** Each new failure gives a circuit a new id, so a review covers only what its owner saw. */
async function breakersIn(tx: Transaction): Promise<AttentionEntry[]> {
  const entries: AttentionEntry[] = [];
  for (const { name, threshold } of await gauges.declared(tx, "breaker", "")) {
    for (const { key, failures, failed_at: at } of await gauges.allOpenCircuits(tx, { name, threshold })) {
      const id = `brk_${digestOf([name, key, failures, at]).slice(0, 24)}`;
      const message = `The breaker "${name}" is open${key && ` for ${isAlias(key) ? "something that was erased" : key}`}, after ${failures} failures in a row.`;
      if (!(await views.isReviewed(tx, id)))
        entries.push({ kind: "breaker", id, scope: tx.scope, name, at, message });
    }
  }
  return entries;
}

/** Takes an entry off the list. Reviewing it again changes nothing. */
export async function review({ tx, owner, sign }: Acting, id: string, note: string): Promise<void> {
  const taken = await takeOff(tx, id);
  if (!taken) return;
  const { mission, ...subject } = taken;
  const signed = sign({ action: "review", ...subject, note: digestOf(note) });
  await tx.append(mission, { type: "reviewed", ...subject, note, owner, signed });
}

async function takeOff(tx: Transaction, id: string): Promise<(Reviewed & { mission?: string }) | undefined> {
  const nothingToReview = (what: string) => new SpragError("invalid_argument", `The ${what}`);
  const attempt = await attempts.get(tx, id);
  if (attempt) {
    const {
      status,
      claim: { mission },
    } = attempt;
    const isNew =
      status === "mismatch"
        ? await views.markReviewed(tx, id)
        : await unconsumed.markReviewed(tx, mission, id);
    if (isNew === undefined)
      throw nothingToReview(
        `attempt ${id} is ${status}. Only a mismatch or an unconsumed state is reviewed; an unknown attempt is resolved.`,
      );
    return isNew ? { attemptId: id, mission } : undefined;
  }
  await recordDue(tx, id);
  const request = await requests.get(tx, id);
  if (request) {
    if (request.status !== "expired" && request.status !== "lapsed")
      throw nothingToReview(
        `request ${id} is ${request.status}. Only one that has expired or lapsed is reviewed.`,
      );
    if ((await deadlines.get(tx, id, "attention")) === undefined) return undefined;
    await requests.forget(tx, id);
    return { requestId: id, mission: request.mission };
  }
  if (await views.isReviewed(tx, id)) return undefined;
  if (!(await breakersIn(tx)).some((entry) => entry.id === id))
    throw notFound(tx, "attempt, request or open breaker", id);
  await views.markReviewed(tx, id);
  return { breakerId: id };
}
