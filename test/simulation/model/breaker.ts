import { BREAKER_FAILURES, COOL_DOWN_MS, LEASE_MS } from "../catalogue.js";
import type { World } from "../world.js";
import { isLocal } from "./books.js";
import { checkPolicy } from "./policy.js";

/** The one breaker of a scope, which every effect on the target goes through. */
export class Breaker {
  #failures = 0;
  #failedAt = 0;
  #trial: { attemptId: string; status: string; takenAt: number } | undefined;

  get isOpen(): boolean {
    return this.#failures >= BREAKER_FAILURES;
  }

  /** Checks a claim or a resend, before the attempt is marked as running. */
  pass(world: World, attempt, event): void {
    if (!event.writer.breaker || isLocal(attempt.effect) || !this.isOpen) return;
    const must = (holds: unknown, fault: string) =>
      checkPolicy(world, event, holds, "breaker", `${attempt.attemptId} was ${event.type} ${fault}`);
    must(event.at >= this.#failedAt + COOL_DOWN_MS, "through an open breaker");
    // Renewals leave no event, so this is the least time that a trial's lease lasts.
    const trial = this.#trial;
    must(
      trial?.status !== "running" || event.at >= trial.takenAt + LEASE_MS,
      `beside the trial ${trial?.attemptId}`,
    );
    this.#trial = attempt;
    world.count(`reached.trial_${event.type}`);
  }

  /** Only the end of a dispatch counts. A later read or an owner's word does not, nor does a plain refusal. */
  feed(attempt, { status, reply, resolvedBy, at }): void {
    if (isLocal(attempt.effect) || attempt.status !== "running" || resolvedBy) return;
    if (status === "verified" || (status === "unverified" && reply === "ok")) {
      this.#failures = 0;
      this.#trial = undefined;
    } else if (reply !== "not_applied") {
      this.#failures++;
      this.#failedAt = at;
    }
  }
}
