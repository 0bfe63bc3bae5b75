import { isDeepStrictEqual } from "node:util";
import { APPROVAL_MS, IDEMPOTENT_MS, TRUSTED_TOTAL } from "../catalogue.js";
import type { World } from "../world.js";
import { type Books, forbids, isLocal, isNear, sameEffect } from "./books.js";
import { hasBackup } from "./budgets.js";

function ruling({ effect, before }): "allow" | "ask" | "deny" {
  if (isLocal(effect)) return "allow";
  if (effect.params.amount >= 5) return "deny";
  return effect.params.amount > 2 || (effect.type === "pay" && before.total > TRUSTED_TOTAL)
    ? "ask"
    : "allow";
}

function checkNotBarred(world: World, books: Books, claim): void {
  const { attemptId, mission, effect } = claim;
  const denial = books.denialsIn(mission).find((standing) => forbids(standing, effect));
  world.check(!denial, "denial", `${attemptId} was claimed under the denial ${denial?.id}`);
  world.check(!books.closed.has(mission), "authority", `${attemptId} was claimed in a closed mission`);
  world.check(ruling(claim) !== "deny", "authority", `${attemptId} was claimed against a deny rule`);
}

/** The mission's earlier attempt at the same effect, where only an owner may order another. */
function repeated(books: Books, claim) {
  const { mission, effect, at } = claim;
  const earlier = books
    .unfailed()
    .findLast((one) => one.mission === mission && sameEffect(one.effect, effect));
  if (effect.type === "notify") return undefined;
  const lapsed =
    effect.type === "backup" && earlier?.status === "verified" && !hasBackup(books, mission, at, ["migrate"]);
  return lapsed ? undefined : earlier;
}

/** Checks that a rule, an answer or a grant covers a claim at its moment, and spends what it used. */
export function checkAuthority(world: World, books: Books, claim): void {
  const { attemptId, authority, mission, effect, at } = claim;
  const must = (holds: unknown, fault: string, check = "authority") =>
    world.check(holds, check, `${attemptId} ran on ${JSON.stringify(authority)}, ${fault}`);
  checkNotBarred(world, books, claim);
  world.count(`authority.${authority.kind}`);

  const earlier = repeated(books, claim);
  const doubts = [...books.openAround(effect), ...(earlier ? [earlier] : [])].map((one) => one.attemptId);
  const near = books.denialsIn(mission).filter((denial) => isNear(denial, effect));
  if (authority.kind === "answer") {
    const approval = books.approvals.get(authority.requestId);
    must(approval?.digest === authority.digest, "which no owner gave");
    if (!approval) return;
    const { request } = approval;
    must(!approval.spent, "which was spent", "overdrawn");
    must(!approval.voided, "which was void");
    must(at < approval.at + APPROVAL_MS, "which had expired");
    const asked = ["mission", "actor", "tool", "args", "effect", "expected", "obligation"];
    const other = asked.find((name) => !isDeepStrictEqual(request[name], claim[name]));
    must(!other, `which was for another ${other}`);
    const unseen = doubts.find((id) => !request.earlier.some((shown) => shown.attemptId === id));
    must(!unseen, `whose owner was not shown ${unseen}`);
    if (doubts.length > 0) world.count("reached.approved_beside_earlier_attempt");
    approval.spent = true;
    return;
  }

  must(doubts.length === 0, `but ${doubts} needed an owner`, earlier ? "at_most_once" : "authority");
  if (authority.kind === "grant") {
    const grant = books.grants.get(authority.grantId);
    must(isInForce(grant, at), "which was not in force");
    if (!grant) return;
    must(++grant.uses <= grant.maxUses, "which was used up", "overdrawn");
    must(grant.effect.includes(effect.type) && (grant.mission ?? mission) === mission, "which is for others");
    must(effect.params.amount <= (grant.where?.amount.max ?? Number.POSITIVE_INFINITY), "which is for less");
    must(
      near.every(({ seq }) => seq < grant.seq),
      "which is older than a denial close to it",
    );
  } else {
    must(authority.kind === "rule" && ruling(claim) === "allow", "but the policy asks an owner");
    must(near.length === 0, "but a denial close to it stands", "denial");
  }
}

function isInForce(grant, at: number): boolean {
  return grant !== undefined && !grant.revoked && at < grant.until;
}

export function checkResend(world: World, books: Books, attempt, at: number): void {
  const { attemptId, effect, authority, status } = attempt;
  const allowed = effect.type === "ship" && status === "unknown" && at < attempt.at + IDEMPOTENT_MS;
  world.check(allowed, "at_most_once", `${attemptId}, a ${effect.type} that is ${status}, was sent again`);
  checkNotBarred(world, books, attempt);
  const needsGrant = authority.kind === "grant" && ruling(attempt) !== "allow";
  const covered = !needsGrant || isInForce(books.grants.get(authority.grantId), at);
  world.check(covered, "authority", `${attemptId} was sent again after its grant had ended`);
}

/** An owner who has said yes is not asked the same thing again while that answer stands. */
export function checkNotAnswered(world: World, books: Books, request, at: number): void {
  for (const [id, approval] of books.approvals) {
    const stands = !approval.spent && !approval.voided && at < approval.at + APPROVAL_MS;
    world.check(!stands || approval.digest !== request.digest, "lost_answer", `${id} was asked again`);
  }
}
