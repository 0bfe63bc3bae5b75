import { isDeepStrictEqual } from "node:util";
import { APPROVAL_MS, IDEMPOTENT, IDEMPOTENT_MS } from "../catalogue.js";
import type { World } from "../world.js";
import { type Books, forbids, isNear, isPromotion, operationOf, sameEffect } from "./books.js";
import { hasBackup } from "./budgets.js";
import { checkPolicy, ruling } from "./policy.js";

/** `event` is the claim itself, or a resend of it. */
function checkNotBarred(world: World, books: Books, claim, event): void {
  const { attemptId, mission, effect } = claim;
  const denial = books.denialsIn(mission).find((standing) => forbids(standing, effect));
  world.check(!denial, "denial", `${attemptId} was claimed under the denial ${denial?.id}`);
  world.check(!books.closed.has(mission), "authority", `${attemptId} was claimed in a closed mission`);
  const denied = ruling(claim, event.writer) === "deny";
  checkPolicy(world, event, !denied, "authority", `${attemptId} was claimed against a deny rule`);
}

/** The mission's earlier attempt at the same effect, where only an owner may order another. */
function repeated(books: Books, claim) {
  const { mission, effect, at } = claim;
  const earlier = books
    .unfailed()
    .findLast((one) => one.mission === mission && sameEffect(one.effect, effect));
  const deferred = claim.args?.deferredAs !== undefined && effect.type !== "move";
  if (deferred || effect.type === "notify" || effect.type === "shell") return undefined;
  const lapsed =
    effect.type === "backup" && earlier?.status === "verified" && !hasBackup(books, mission, at, ["migrate"]);
  return lapsed ? undefined : earlier;
}

/** Checks that a rule, an answer or a grant covers a claim at its moment, and spends what it used. */
export function checkAuthority(world: World, books: Books, claim): void {
  const { attemptId, authority, mission, effect, at, writer } = claim;
  const must = (holds: unknown, fault: string, check = "authority") =>
    world.check(holds, check, `${attemptId} ran on ${JSON.stringify(authority)}, ${fault}`);
  world.count(`authority.${authority.kind}`);
  if (authority.kind === "none") {
    must(isPromotion(effect) && effect.params.disposition !== "promoted", "and is not the refusal of a run");
    return;
  }
  checkNotBarred(world, books, claim, claim);

  const earlier = repeated(books, claim);
  const doubts = [...books.openAround(effect), ...(earlier ? [earlier] : [])].map((one) => one.attemptId);
  // An opaque effect may be a way around anything that was denied, or that a rule has blocked.
  const opaque = effect.type === "shell";
  const near = books.denialsIn(mission).filter((denial) => opaque || isNear(denial, effect));
  const blockedAt = (opaque && books.ruleBlocks.get(mission)) || 0;
  if (blockedAt > 0) world.count("reached.opaque_after_block");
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
    must(blockedAt < grant.seq, "which is older than a block", "opaque");
    return;
  }

  must(near.length === 0, "but a denial close to it stands", "denial");
  must(!books.waiting.has(operationOf(claim)), "but its operation has asked an owner", "waiting");
  if (authority.kind === "observe") {
    must(
      writer.observe && claim.wouldHaveStopped?.length > 0,
      "and is not a marked claim of an observer",
      "observe",
    );
    return;
  }
  const byPolicy = authority.kind === (isPromotion(effect) ? "default" : "rule");
  must(byPolicy && ruling(claim, writer) === "allow", "but the policy asks an owner");
  must(blockedAt === 0, "but it is opaque, and a rule has blocked a call in its mission", "opaque");
  must(!claim.wouldHaveStopped, "and is marked as if the policy had not allowed it", "observe");
}

function isInForce(grant, at: number): boolean {
  return grant !== undefined && !grant.revoked && at < grant.until;
}

export function checkResend(world: World, books: Books, attempt, event): void {
  const { attemptId, effect, authority, status } = attempt;
  const { at, writer } = event;
  const allowed = IDEMPOTENT.includes(effect.type) && status === "unknown" && at < attempt.at + IDEMPOTENT_MS;
  world.check(allowed, "at_most_once", `${attemptId}, a ${effect.type} that is ${status}, was sent again`);
  checkNotBarred(world, books, attempt, event);
  const covered =
    ruling(attempt, writer) === "allow" ||
    authority.kind === "answer" ||
    isInForce(books.grants.get(authority.grantId), at);
  checkPolicy(
    world,
    event,
    covered,
    "authority",
    `${attemptId} was sent again with no owner's word in force`,
  );
}

/** An owner who has said yes is not asked the same thing again while that answer stands. */
export function checkNotAnswered(world: World, books: Books, request, at: number): void {
  for (const [id, approval] of books.approvals) {
    const stands = !approval.spent && !approval.voided && at < approval.at + APPROVAL_MS;
    world.check(!stands || approval.digest !== request.digest, "lost_answer", `${id} was asked again`);
  }
}
