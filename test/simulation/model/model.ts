import { LEASE_MS } from "../catalogue.js";
import type { Features } from "../features.js";
import type { Request, Target } from "../target.js";
import type { World } from "../world.js";
import { checkAuthority, checkResend } from "./authority.js";
import {
  Books,
  isLocal,
  isOpen,
  isOrderedAfresh,
  isPromotion,
  operationOf,
  sameEffect,
  shareTarget,
  targetsIn,
} from "./books.js";
import { Breaker } from "./breaker.js";
import { checkBudgets, checkRequiredState } from "./budgets.js";
import { checkDeferred } from "./outbox.js";
import { checkNotEnforced } from "./policy.js";
import { followRequests } from "./requests.js";
import { checkSigned, checkSignedAnswer } from "./signatures.js";

/** Follows the ledger's durable events and the target's truth, and checks each against all that came before. */
export class Model {
  readonly scopes = new Map<string, Books>();
  readonly #dispatched = new Set<string>();
  readonly #breakers = new Map<string, Breaker>();
  /** The highest version of the policy that anything was claimed under, in any scope. */
  #highestVersion = 0;
  #tick = 0;

  constructor(
    private readonly world: World,
    private readonly target: Target,
    private readonly features: Features,
  ) {
    target.onApply = ({ scope, attemptId }) => {
      const { status } = this.books(scope).attempts.get(attemptId) ?? {};
      world.check(status !== "failed", "failed_applied", `${attemptId} applied after it had failed`);
    };
  }

  books(scope: string): Books {
    const books = this.scopes.get(scope) ?? new Books();
    this.scopes.set(scope, books);
    return books;
  }

  /** Someone was told of `what`. */
  acknowledged(scope: string, what: string, isKept: (books: Books) => unknown): void {
    this.world.check(isKept(this.books(scope)), "lost_answer", `${what} in ${scope} was told and not kept`);
  }

  /** A tool has started. */
  dispatched({ scope, kind, attemptId, fence, params }: Request): void {
    const { world } = this;
    const attempt = this.books(scope).attempts.get(attemptId);
    const { type, params: claimed } = attempt?.effect ?? {};
    const exact = type === kind && claimed.cell === params.cell && claimed.amount === params.amount;
    world.check(
      exact && attempt.fences.includes(fence),
      "durable_claim",
      `${attemptId} ran with no such claim`,
    );
    const dispatch = `${attemptId} under fence ${fence}`;
    world.check(!this.#dispatched.has(dispatch), "at_most_once", `${dispatch} ran twice`);
    this.#dispatched.add(dispatch);
  }

  /** `tick` is the world's at the commit, and the event's `writer` is the policy of the process that made it. */
  observe(event, tick: number): void {
    this.#tick = tick;
    const { world } = this;
    const { type, scope, seq, mission } = event;
    const books = this.books(scope);
    world.log(`ledger ${scope}/${mission ?? ""} #${seq} ${summary(event)}`);
    world.count(`event.${type}`);
    world.check(seq === ++books.seq, "chain", `the history of ${scope} skips to ${seq}`);
    if (this.features.signed) checkSignedAnswer(world, event);
    // A claim is judged by the requests as they stood before it.
    if (type === "claimed") this.#claimed(books, event);
    followRequests(world, books, event, this.features.approvers !== undefined);

    switch (type) {
      case "resent": {
        const attempt = books.attempts.get(event.attemptId);
        checkResend(world, books, attempt, event);
        this.#take(books, attempt, event);
        break;
      }
      case "settled":
        this.#settled(books, books.attempts.get(event.attemptId), event);
        break;
      case "requested":
        if (!event.request.amends) checkNotEnforced(world, books, event);
        if (event.request.key) books.waiting.set(operationOf(event.request), event.request);
        books.asked.set(`${event.request.id} ${event.request.digest}`, event.request);
        books.askedAt.set(seq, event.request.id);
        break;
      case "blocked":
        this.#blocked(books, event);
        break;
      case "erased":
        for (const one of [...books.attempts.values(), ...books.denials.values()]) {
          if (!event.taken.includes(one.seq)) continue;
          world.check(!isOpen(one), "erasure", `${one.attemptId} was erased while it was ${one.status}`);
          one.erased = true;
        }
        for (const [at, id] of books.askedAt) if (event.taken.includes(at)) books.erasedRequests.add(id);
        for (const grant of books.grants.values()) grant.revoked ||= event.taken.includes(grant.seq);
        break;
      case "lifted":
        books.denials.get(event.denialId).lifted = true;
        break;
      case "granted":
        books.grants.set(event.grant.id, { ...event.grant, seq, uses: 0 });
        break;
      case "revoked":
        books.grants.get(event.grantId).revoked = true;
        break;
      case "mission_closed": {
        const open = books.unfailed().some((one) => one.mission === mission && isOpen(one));
        world.check(!open, "resolves", `${mission} closed with an attempt open`);
        books.closed.add(mission);
        break;
      }
    }
  }

  breaker(scope: string): Breaker {
    const breaker = this.#breakers.get(scope) ?? new Breaker();
    this.#breakers.set(scope, breaker);
    return breaker;
  }

  #blocked(books: Books, block): void {
    const { world } = this;
    const { scope, mission, seq, callId, reasons } = block;
    checkNotEnforced(world, books, block);
    if (callId) books.blockedCalls.add(callId);
    for (const { code, moved } of reasons) {
      world.count(`blocked.${moved?.includes("policy") ? "stale_policy" : code}`);
      if (code === "rule") books.ruleBlocks.set(mission, seq);
      if (code === "breaker")
        world.check(this.breaker(scope).isOpen, "breaker", `a closed breaker blocked #${seq}`);
    }
  }

  #claimed(books: Books, claim): void {
    const { world } = this;
    const { attemptId, effect, mission, key, before } = claim;
    world.check(effect.type !== "peek", "passed_read", `a read left the attempt ${attemptId}`);
    if (this.features.signed) checkSigned(world, claim);
    checkDeferred(world, books, claim);
    checkAuthority(world, books, claim);
    checkBudgets(world, books, claim);
    books.waiting.delete(operationOf(claim));
    const ofMission = books.unfailed().filter((one) => one.mission === mission);
    const latest = ofMission.findLast((one) => sameEffect(one.effect, effect));
    // While the effect's latest attempt is open, only an owner can say that another key is another operation.
    // An effect that is meant to recur needs no key for that, if the earlier tool never replied.
    const recurs = ["notify", "shell"].includes(effect.type) && latest?.reply === undefined;
    const ordered = (key !== undefined || recurs) && claim.authority.kind === "answer";
    const twin = ofMission.find(
      (one) =>
        (key !== undefined && one.key === key && !isOrderedAfresh(one, claim)) ||
        (one === latest && isOpen(one) && !ordered),
    );
    world.check(!twin, "at_most_once", `${attemptId} repeats the operation of ${twin?.attemptId}`);
    // The key now names the operation that an owner ordered, which may be tried again if it fails.
    for (const one of ofMission)
      if (one.erased && key !== undefined && one.key === key) one.lostItsKey = true;
    const stale = targetsIn(effect).find((name) => before.tick < (books.moved.get(name) ?? 0));
    world.check(
      !stale,
      "stale_read",
      `${attemptId} was decided on a read of ${stale} from before another attempt`,
    );

    const attempt = { ...claim, fences: [], claimTick: this.#tick };
    this.#take(books, attempt, claim);
    books.attempts.set(attemptId, attempt);
  }

  /** Nothing is claimed or resent below the highest version. Recording that a run was refused changes nothing, so any worker may. */
  #checkVersion({ attemptId, authority }, { type, writer, basis }): void {
    if (authority.kind === "none") return;
    const must = (holds: unknown, fault: string) =>
      this.world.check(
        holds,
        "policy_version",
        `${attemptId} was ${type} under version ${writer.version}, ${fault}`,
      );
    must(writer.version >= this.#highestVersion, `after a claim under ${this.#highestVersion}`);
    if (type !== "claimed") return;
    must(basis.policy === writer.version, `and names ${basis.policy}`);
    if (this.#highestVersion > 0 && basis.policy > this.#highestVersion)
      this.world.count("reached.version_rose");
    this.#highestVersion = Math.max(this.#highestVersion, basis.policy);
  }

  /** What a claim and a resend have in common. */
  #take(books: Books, attempt, event): void {
    const { scope, seq, at } = event;
    this.#checkVersion(attempt, event);
    checkRequiredState(this.world, books, attempt, event);
    this.breaker(scope).pass(this.world, attempt, event);
    const holder = books.openAround(attempt.effect).find(({ status }) => status === "running");
    this.world.check(!holder, "one_holder", `${attempt.attemptId} took what ${holder?.attemptId} holds`);
    attempt.status = "running";
    attempt.takenAt = at;
    attempt.fences.push(seq);
    this.#move(books, attempt);
  }

  #move(books: Books, { effect }): void {
    for (const name of targetsIn(effect)) books.moved.set(name, this.#tick);
  }

  #settled(books: Books, attempt, settlement): void {
    const { world, target } = this;
    const { attemptId, status, reply, resolvedBy, at, seq, mission } = settlement;
    const must = (holds: unknown, check: string, fault: string) =>
      world.check(holds, check, `${attemptId} became ${status} ${fault}`);
    const fence = attempt.fences.at(-1);

    must(isOpen(attempt), "superseded", `after it was ${attempt.status}`);
    if (reply !== undefined) {
      const [, from = fence] = /fence (\d+)/.exec(settlement.result?.done ?? settlement.error ?? "") ?? [];
      must(attempt.status === "running" && Number(from) === fence, "superseded", "on a lost worker's word");
    } else if (attempt.status === "running") {
      must(at >= attempt.takenAt + LEASE_MS, "superseded", "under a live lease");
      world.count("fault.lease_expired");
    }
    must(status !== "failed" || !target.applied.has(attemptId), "failed_applied", "after it had applied");
    if (status === "verified" && !isLocal(attempt.effect)) this.#checkVerified(books, attempt, settlement);

    world.count(`settled.${status}${resolvedBy ? "_by_owner" : reply === undefined ? "_by_recovery" : ""}`);
    this.breaker(attempt.scope).feed(attempt, settlement);
    if (status === "failed" && attempt.status === "unknown") books.endWaitsOn(attempt);
    Object.assign(attempt, { status, actuals: settlement.actuals, reply: reply ?? attempt.reply });
    books.settlements.push({ attemptId, mission, status, fence });
    this.#move(books, attempt);
    const { type, params } = attempt.effect;
    if (status === "verified" && type === "backup") books.backups.set(mission, { at: attempt.at, seq });
    if (status === "verified" && isPromotion(attempt.effect)) books.promoted.set(params.run, params.deferred);
    if (type.startsWith("sprag.obligation."))
      books.jobs.set(params.id, type.endsWith("accept") ? "accepted" : "finished");
  }

  #checkVerified(books: Books, attempt, { reply, resolvedBy }): void {
    const { world, target } = this;
    const { attemptId, scope, effect, before, claimTick } = attempt;
    const seen = target.reads
      .get(attemptId)
      ?.some(({ total, tick }) => tick > claimTick && total === before.total + effect.params.amount);
    world.check(seen && !resolvedBy, "verified", `${attemptId} is verified, and no read showed its state`);
    // A read attests a state and not its cause. But the firewall knows its own attempts, so without the tool's
    // word only an outside writer may be mistaken for this one.
    const excused = reply === "ok" || target.meddled.has(`${scope}/${effect.params.cell}`);
    const others = books.unfailed().filter((one) => one !== attempt && shareTarget(one.effect, effect));
    world.check(
      excused || target.applied.has(attemptId),
      "verified",
      `${attemptId} never applied, and is verified by the work of one of ${others.map((one) => one.attemptId)}`,
    );
  }
}

function summary(event): string {
  const { effect, id, key, obligation } = event.request ?? event.denial ?? event.grant ?? event;
  return [
    event.type,
    id ?? event.attemptId ?? event.requestId ?? event.denialId ?? event.grantId,
    effect?.type &&
      `${effect.type}(${effect.params.cell ?? effect.params.id ?? effect.params.run} ${effect.params.amount ?? ""})`,
    key && `key=${key}`,
    obligation,
    event.before?.total !== undefined && `before=${event.before.total}`,
    event.authority && `on ${event.authority.kind}`,
    event.wouldHaveStopped && "marked",
    event.owner ?? event.denial?.owner ?? event.grant?.owner,
    event.status,
    event.reply && `reply=${event.reply}`,
    event.resolvedBy && `by ${event.resolvedBy}`,
    (event.reasons ?? event.request?.reasons)?.map(({ code }) => code).join(),
  ]
    .filter(Boolean)
    .join(" ");
}
