import type { AttemptRecord, Claim } from "@sprag/core";
import { type Facts, grantCovers, keysToLookUp, liveApprovals, type Refusal } from "@sprag/kernel";
import { marks, type Transaction } from "@sprag/ledger";
import type { Case } from "../call/gather.js";
import type { Traces } from "../call/traces.js";
import type { World } from "../call/world.js";
import type { Engine } from "../engine.js";
import { doubtedNear, isAuthorityProven } from "./doubts.js";
import type { Roster } from "./roster.js";
import { denialsUnder, isCapacitySigned, liveGrants, openRequests, vouchedGrant } from "./vouched.js";

const UNSIGNED_CAPACITY: Refusal = {
  decision: "REJECT",
  reasons: [
    {
      code: "capacity",
      message: "No owner has signed for this scope's resources. An owner declares them with setCapacity.",
    },
  ],
};

/**
 * A call's facts, less whatever signed owners did not say, and with whatever was hidden of what they did.
 * With no owners known, it looks for newly pinned ones only where an owner's word could let the call run.
 */
export async function underOwners(
  engine: Engine,
  tx: Transaction,
  found: Case,
  traces: Traces,
  world: World,
): Promise<Case> {
  const { inquiry, facts } = found;
  const { call } = inquiry;
  const covering = facts.grants.filter((grant) => grantCovers(grant, call));
  const resendable = [traces.keyed?.attempt, traces.earlier].filter(
    (attempt): attempt is AttemptRecord =>
      attempt?.status === "unknown" && inquiry.idempotentForMs !== undefined,
  );
  const admits = world.survey?.admission !== undefined;
  const relies = admits || facts.requests.length + covering.length + resendable.length > 0;
  const roster = relies || engine.owners.known ? await engine.owners.current(tx) : undefined;
  if (!roster) return found;

  const [requests, grants, denials, closed, doubted, proven, capacityHolds] = await Promise.all([
    openRequests(tx, roster, facts.requests),
    liveGrants(tx, roster, covering),
    denialsUnder(tx, roster, call.mission, keysToLookUp(call.effect)),
    marks.count(tx, ["closed", call.mission]),
    doubtedNear(tx, roster, call.effect, traces.open),
    Promise.all(resendable.map((attempt) => isAuthorityProven(tx, roster, attempt))),
    !admits || isCapacitySigned(tx, roster),
  ]);
  return {
    ...found,
    roster,
    inquiry: capacityHolds ? inquiry : { ...inquiry, capacity: UNSIGNED_CAPACITY },
    facts: {
      ...facts,
      // The owner signed the lifetime that the row showed, and the row is no authority on that.
      requests: requests.map((request) => ({
        ...request,
        approvalTtlMs: Math.min(request.approvalTtlMs, engine.policy.approvalTtlMs),
      })),
      grants,
      denials,
      missionClosed: facts.missionClosed || closed > 0,
      unresolved: [...facts.unresolved, ...doubted],
      unproven: resendable.filter((_, index) => !proven[index]).map(({ id }) => id),
    },
  };
}

/** The signatures behind an authority that was reached from `facts`. */
export async function answersBehind(
  tx: Transaction,
  roster: Roster,
  { requests }: Facts,
  authority: Claim["authority"],
): Promise<string[]> {
  if (authority.kind === "grant")
    return [(await vouchedGrant(tx, roster, authority.grantId)) ?? []].flat().map(({ signed }) => signed);
  if (authority.kind !== "answer") return [];
  const { requestId, owner, owners = [owner] } = authority;
  // A forged copy of the row may come first, with fewer approvals.
  const given = requests
    .filter(({ id }) => id === requestId)
    .flatMap((request) => liveApprovals(request, tx.now));
  return owners.flatMap((name) => given.find((approval) => approval.owner === name)?.signed ?? []);
}
