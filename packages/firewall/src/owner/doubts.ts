// With signed owners: attempts whose rows claim more of an owner than any signature bears out.
import type { AttemptRecord, Claim, Effect } from "@sprag/core";
import { attempts, marks, type Transaction } from "@sprag/ledger";
import type { Roster } from "./roster.js";
import { vouchedGrant } from "./vouched.js";

function holdsOf({ fingerprint, targets }: Effect): string[] {
  return [`effect:${fingerprint}`, ...targets.map((target) => `target:${target}`)];
}

/** Files a claim under what it holds, and under the approval or grant that it uses up. */
export async function markClaim(tx: Transaction, { fence, claim }: AttemptRecord): Promise<void> {
  for (const hold of holdsOf(claim.effect)) await marks.add(tx, ["claimed", hold], fence);
  const id = sourceOf(claim);
  if (id !== undefined) await marks.add(tx, ["used", id], fence);
}

/** Call it at an attempt's first settlement, while its fence is still its claim's place in history. */
export async function markUnknown(tx: Transaction, { fence, claim }: AttemptRecord): Promise<void> {
  await marks.add(tx, ["unknown"], fence);
  for (const hold of holdsOf(claim.effect)) await marks.add(tx, ["unknown", hold], fence);
}

function sourceOf({ authority }: Claim): string | undefined {
  if (authority.kind === "answer") return authority.requestId;
  return authority.kind === "grant" ? authority.grantId : undefined;
}

/** An owner's signed word that the attempt ended with this status. */
export async function signedResolution(
  tx: Transaction,
  roster: Roster,
  attemptId: string,
  status: string,
): Promise<string | undefined> {
  const tokens = (await marks.events(tx, ["resolved", attemptId])).map((event) =>
    event.type === "resolved" ? event.signed : undefined,
  );
  // Only the last word counts.
  const words = tokens
    .flatMap((token) => {
      const claims = roster.read(tx, "resolve", token);
      return claims?.attemptId === attemptId ? { token, ...claims } : [];
    })
    .sort((left, right) => left.issuedAt - right.issuedAt);
  const last = words.at(-1);
  return last && status === (last.applied ? "unverified" : "failed") ? last.token : undefined;
}

/** Whether an attempt that has ended did so by a worker's record or an owner's signature. */
async function hasEndedSoundly(
  tx: Transaction,
  roster: Roster,
  { id, status, settlement }: AttemptRecord,
  wasUnknown: boolean,
): Promise<boolean> {
  if (settlement?.attemptId !== id || settlement.status !== status) return false;
  // Only an owner can say that an unknown attempt failed.
  const byOwner = settlement.resolvedBy !== undefined || (wasUnknown && status === "failed");
  return !byOwner || (await signedResolution(tx, roster, id, status)) !== undefined;
}

/** Of the claims that are marked, those that are not in `open` and have not ended soundly, as `unknown` attempts. */
async function doubted(
  tx: Transaction,
  roster: Roster,
  { unknown, latest }: { unknown: readonly marks.Marked[]; latest: readonly marks.Marked[] },
  open: readonly AttemptRecord[],
): Promise<AttemptRecord[]> {
  const found = new Map<string, AttemptRecord>();
  for (const event of new Map([...latest, ...unknown].map((marked) => [marked.seq, marked])).values()) {
    if (event.type !== "claimed") continue;
    const { type: _, seq: fence, ...claim } = event;
    const id = claim.attemptId;
    if (open.some((attempt) => attempt.id === id)) continue;
    const attempt = await attempts.get(tx, id);
    const ended = attempt && attempt.status !== "running" && attempt.status !== "unknown";
    if (!ended || !(await hasEndedSoundly(tx, roster, attempt, unknown.includes(event))))
      found.set(id, { id, status: "unknown", fence, worker: "", leaseUntil: 0, claim });
  }
  return [...found.values()];
}

/** The doubted attempts on an effect's fingerprint and targets. A lost worker's is the latest claim on them. */
export async function doubtedNear(
  tx: Transaction,
  roster: Roster,
  effect: Effect,
  open: readonly AttemptRecord[],
): Promise<AttemptRecord[]> {
  const holds = holdsOf(effect);
  const [unknown, latest] = await Promise.all([
    Promise.all(holds.map((hold) => marks.events(tx, ["unknown", hold]))),
    Promise.all(holds.map((hold) => marks.latest(tx, ["claimed", hold]))),
  ]);
  return doubted(
    tx,
    roster,
    { unknown: unknown.flat(), latest: latest.filter((event) => event !== undefined) },
    open,
  );
}

/** The scope's doubted attempts, of those that were ever `unknown`. */
export async function doubtedIn(
  tx: Transaction,
  roster: Roster,
  open: readonly AttemptRecord[],
): Promise<AttemptRecord[]> {
  return doubted(tx, roster, { unknown: await marks.events(tx, ["unknown"]), latest: [] }, open);
}

/** Whether owners signed for the approval or grant that an attempt names, and it was one of the uses they allowed. */
export async function isAuthorityProven(
  tx: Transaction,
  roster: Roster,
  { id, claim }: AttemptRecord,
): Promise<boolean> {
  const { authority, answers = [], at, mission, effect } = claim;
  const source = sourceOf(claim);
  if (source === undefined) return true;
  const uses = await marks.events(tx, ["used", source]);
  if (!uses.some((use) => use.type === "claimed" && use.attemptId === id && use.at === at)) return false;
  if (authority.kind !== "answer")
    return uses.length <= ((await vouchedGrant(tx, roster, source))?.grant.maxUses ?? 0);

  const signers = answers.flatMap((token) => {
    const claims = roster.read(tx, "approve", token);
    const fits =
      claims?.requestId === source && claims.mission === mission && claims.fingerprint === effect.fingerprint;
    return fits && at < claims.expiresAt ? claims.owner : [];
  });
  return uses.length === 1 && new Set(signers).size >= Math.max(1, authority.owners?.length ?? 1);
}
