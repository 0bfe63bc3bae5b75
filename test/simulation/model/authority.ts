import { isDeepStrictEqual } from "node:util";
import { ESCALATES_TO, IDEMPOTENT, IDEMPOTENT_MS } from "../catalogue.js";
import type { World } from "../world.js";
import {
  ADMINS,
  type Panel,
  panelsByRules,
  panelsShown,
  sitsOn,
  unsatisfied,
  type Word,
} from "./approvers.js";
import {
  type Books,
  forbids,
  isNear,
  isOrderedAfresh,
  isPromotion,
  operationOf,
  sameEffect,
} from "./books.js";
import { hasBackup } from "./budgets.js";
import { checkPolicy, ruling } from "./policy.js";
import { checkUnattended, questionsAbout } from "./requests.js";

/** `event` is the claim itself, or a resend of it. */
function checkNotBarred(world: World, books: Books, claim, event): void {
  const { attemptId, mission, effect } = claim;
  // Hashes cannot match a bound, so there an erased denial leaves it to an owner.
  const isLeftToOwner = (one) =>
    one.cover?.amount && !sameEffect(one.effect, effect) && isOrderedAfresh(one, claim);
  const denial = books.denialsIn(mission).find((one) => forbids(one, effect) && !isLeftToOwner(one));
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
  checkUnattended(world, books, claim, at);
  const questions = questionsAbout(books, claim);
  const amendments = questions.filter((one) => one.request.amends && one.isOpen(at));
  // What an owner approved in place of an effect is no way around the denial of that effect.
  const around = near.filter(
    ({ amendment }) => !amendments.includes(books.questions.get(amendment?.requestId)),
  );
  const panels = [
    ...panelsByRules(claim, writer),
    ...around.map(({ panel }) => panel),
    ...amendments.flatMap(({ inherited }) => inherited),
  ];
  const mustBeEntitled = (words: readonly Word[], more: readonly Panel[] = []) => {
    if (!writer.approvers) return;
    // What only the ledger asks goes to an admin, or to somebody who was asked about the effect before.
    const asked = [ADMINS, ...panels, ...questions.flatMap(({ request }) => panelsShown(request))];
    const answered = words.some((word) => asked.some((panel) => sitsOn(panel, word)));
    must(answered, "and nobody who was asked said yes", "approver");
    const lacking = unsatisfied([...panels, ...more], words);
    must(!lacking, `without the word of ${JSON.stringify(lacking)}`, "approver");
  };

  if (authority.kind === "answer") {
    const question = books.questions.get(authority.requestId);
    const { request, ending, approvedAt } = question ?? {};
    must(request?.digest === authority.digest && approvedAt.size > 0, "which no owner gave");
    if (!question) return;
    must(ending !== "spent", "which was spent", "overdrawn");
    must(!ending, `which was ${ending}`);
    const words = question.words(at);
    must(words.length > 0, "which had lapsed", "expiry");
    mustBeEntitled(words, question.panels);
    // An amendment names an effect, and no wording.
    const wording = request.amends ? [] : ["actor", "tool", "args", "expected", "obligation"];
    const other = ["mission", "effect", ...wording].find(
      (name) => !isDeepStrictEqual(request[name], claim[name]),
    );
    must(!other, `which was for another ${other}`);
    const unseen = doubts.find((id) => !request.earlier.some((shown) => shown.attemptId === id));
    must(!unseen, `whose owner was not shown ${unseen}`);
    if (doubts.length > 0) world.count("reached.approved_beside_earlier_attempt");
    if (request.amends) world.count("reached.ran_amended");
    if (words.length > 1) world.count("reached.ran_on_several_words");
    if (words.some(({ owner }) => owner === ESCALATES_TO)) world.count("reached.ran_escalated");
    question.ending = "spent";
    return;
  }

  must(!questions.some(({ ending }) => ending === "declined"), "but an owner has declined it", "decline");
  must(amendments.length === 0, "but it runs only on its amendment", "approver");
  must(doubts.length === 0, `but ${doubts} needed an owner`, earlier ? "at_most_once" : "authority");
  if (authority.kind === "grant") {
    const grant = books.grants.get(authority.grantId);
    must(isInForce(grant, at), "which was not in force");
    if (!grant) return;
    mustBeEntitled([{ owner: grant.owner, waitedMs: 0 }]);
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
