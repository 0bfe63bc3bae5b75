import { LARGE_RUN_FILES, type PolicyVariant, REFUSED_AMOUNT, TRUSTED_TOTAL } from "../catalogue.js";
import type { World } from "../world.js";
import { type Books, isLocal, isPromotion, operationOf, sameEffect } from "./books.js";

/** What the rules say of a call. */
export function ruling({ effect, before }, { loose }: PolicyVariant): "allow" | "ask" | "deny" {
  if (isPromotion(effect)) return effect.params.changes.files >= LARGE_RUN_FILES ? "ask" : "allow";
  if (isLocal(effect)) return "allow";
  if (effect.params.amount >= REFUSED_AMOUNT) return "deny";
  const doubtful = effect.params.amount > 2 || (effect.type === "pay" && before.total > TRUSTED_TOTAL);
  return doubtful && !loose ? "ask" : "allow";
}

/** `world.check` for what only the policy demands. A worker that observes may go ahead, but must mark its claim. */
export function checkPolicy(world: World, event, holds: unknown, check: string, message: string): void {
  if (!event.writer.observe) world.check(holds, check, message);
  else if (!holds) {
    world.count(`observed.${check}`);
    const marked = event.type === "resent" || event.wouldHaveStopped?.length > 0;
    world.check(marked, "observe", `${message}, and is not marked`);
  }
}

/** An `opaque` reason is the policy's unless a denial is behind it. */
const isPolicys = ({ code, denialId }) =>
  ["rule", "default", "limit", "breaker", "precondition", "opaque"].includes(code) && !denialId;

/** A worker that observes neither blocks nor asks for the policy's sake. */
export function checkNotEnforced(world: World, books: Books, { writer, seq, reasons, request }): void {
  if (!writer.observe) return;
  // An operation that has asked before goes on waiting, and its request need not say so.
  // A key whose request was erased is no longer tied to one effect.
  const isSame = (one) =>
    sameEffect(one.effect, request.effect) || (one.key && operationOf(one) === operationOf(request));
  const askedBefore = request && [...books.asked.values()].some(isSame);
  const enforced = request ? !askedBefore && request.reasons.every(isPolicys) : reasons.some(isPolicys);
  world.check(!enforced, "observe", `the policy stopped a call at #${seq}, in observe mode`);
}
