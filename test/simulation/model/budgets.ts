import {
  BACKUP_MS,
  CAPACITY,
  JOB_BUDGET,
  NOTICES_PER_MISSION,
  PAY_PER_WINDOW,
  WINDOW_MS,
} from "../catalogue.js";
import type { World } from "../world.js";
import { type Books, isOpen } from "./books.js";
import { checkPolicy } from "./policy.js";

/** What payments count for under one name: the reservation while they are open, and then the real figure. */
function sum(payments, name: string): number {
  return payments.reduce(
    (total, one) => total + ((isOpen(one) ? undefined : one.actuals?.[name]) ?? one.effect.params.amount),
    0,
  );
}

/** Whether the mission's verified backup is within its time, with no attempt of these types since that may have run. */
export function hasBackup(books: Books, mission: string, at: number, unless: readonly string[]): boolean {
  const backup = books.backups.get(mission);
  if (!backup || at >= backup.at + BACKUP_MS) return false;
  return !books
    .unfailed()
    .some((one) => one.mission === mission && unless.includes(one.effect.type) && one.seq > backup.seq);
}

/** A deploy needs a backup each time that it is sent, and leaves it standing. */
export function checkRequiredState(world: World, books: Books, { attemptId, effect, mission }, event): void {
  if (effect.type !== "deploy") return;
  const holds = hasBackup(books, mission, event.at, ["migrate", "backup"]);
  checkPolicy(world, event, holds, "precondition", `${attemptId} was ${event.type} with no backup`);
  world.count(`reached.state_required_${event.type}`);
}

/** Counts every limit, allowance and state afresh from all attempts, with this claim added. */
export function checkBudgets(world: World, books: Books, claim): void {
  const { attemptId, effect, mission, obligation, at } = claim;
  const must = (holds: unknown, what: string) =>
    world.check(holds, "overdrawn", `${attemptId} overdrew ${what}`);
  const policyMust = (holds: unknown, what: string) =>
    checkPolicy(world, claim, holds, "overdrawn", `${attemptId} overdrew ${what}`);
  const ofType = (type: string) =>
    [...books.unfailed(), { ...claim, status: "running" }].filter((one) => one.effect.type === type);
  const drawnOn = (job: string) =>
    sum(
      ofType("pay").filter((one) => one.obligation === job),
      "budget",
    );

  if (effect.type === "pay") {
    const recent = ofType("pay").filter((one) => one.at > at - WINDOW_MS);
    policyMust(sum(recent, "spending") <= PAY_PER_WINDOW, "the spending limit");
    if (sum(ofType("pay"), "spending") > PAY_PER_WINDOW) world.count("reached.window_rolled");
  }
  if (obligation !== undefined) {
    must(books.jobs.get(obligation) === "accepted" && drawnOn(obligation) <= JOB_BUDGET, "its allowance");
    world.count("reached.allowance_drawn");
  }
  if (effect.type === "notify")
    policyMust(
      ofType("notify").filter((one) => one.mission === mission).length <= NOTICES_PER_MISSION,
      "its notices",
    );
  if (effect.type === "migrate") {
    // A migration uses the backup up, and a newer backup that is not verified may have spoilt it.
    policyMust(hasBackup(books, mission, at, ["migrate", "backup"]), "its backup");
    world.count("reached.state_consumed");
  }
  if (effect.type === "sprag.obligation.accept") {
    const held = [...books.jobs].map(([job, status]) => (status === "accepted" ? JOB_BUDGET : drawnOn(job)));
    must(held.reduce((total, amount) => total + amount, JOB_BUDGET) <= CAPACITY, "the capacity");
  }
}
