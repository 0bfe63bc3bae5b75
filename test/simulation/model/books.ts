import { targetsOf } from "../catalogue.js";

/**
 * What the model remembers of one scope, rebuilt from its durable events. The model shares no code with the
 * product, and compares params where the product compares fingerprints.
 */
export class Books {
  seq = 0;
  /** By id, in the order of their claims. */
  readonly attempts = new Map();
  /** Each wording that an owner was shown, by request and digest. */
  readonly asked = new Map();
  /** The request that each `requested` event is about, by its seq. */
  readonly askedAt = new Map<number, string>();
  readonly erasedRequests = new Set<string>();
  /** What has become of each request. */
  readonly questions = new Map();
  /** Lifted denials and revoked grants stay, with a mark. */
  readonly denials = new Map();
  readonly grants = new Map();
  readonly closed = new Set<string>();
  /** The tick of each target's latest claim or settlement. */
  readonly moved = new Map<string, number>();
  /** Each mission's latest verified backup: when it was claimed, and the seq of its settlement. */
  readonly backups = new Map();
  /** Each obligation: "accepted" or "finished". */
  readonly jobs = new Map<string, string>();
  readonly settlements = [];
  /** The request of each operation that has asked an owner, and has not been claimed since. */
  readonly waiting = new Map();
  /** The seq of each mission's latest block by a rule. */
  readonly ruleBlocks = new Map<string, number>();
  /** The ids of the calls that were blocked. */
  readonly blockedCalls = new Set<string>();
  /** The calls that each promoted run deferred. */
  readonly promoted = new Map<string, { tool: string; fingerprint: string }[]>();

  /** The attempts that happened or may have. */
  unfailed() {
    return [...this.attempts.values()].filter(({ status }) => status !== "failed");
  }

  /** The running and unknown attempts that have the same effect, or share a target with it. */
  openAround(effect) {
    return this.unfailed().filter(
      (other) => isOpen(other) && (sameEffect(other.effect, effect) || shareTarget(other.effect, effect)),
    );
  }

  /** A retry under any key may have joined this unknown attempt, and is then over with it. A deferred call never does. */
  endWaitsOn({ mission, effect }): void {
    for (const [operation, request] of this.waiting) {
      if (request.mission === mission && sameEffect(request.effect, effect) && !request.args?.deferredAs)
        this.waiting.delete(operation);
    }
  }

  denialsIn(mission: string) {
    return [...this.denials.values()].filter((denial) => !denial.lifted && holdsIn(denial, mission));
  }
}

export const isOpen = ({ status }) => status === "running" || status === "unknown";
export const isLocal = ({ type }) => type.startsWith("sprag.");
export const isPromotion = ({ type }) => type === "sprag.run.promote";
export const operationOf = ({ mission, key }) => key && `${mission}/${key}`;
export const holdsIn = (denial, mission: string) => denial.everywhere || denial.mission === mission;

export function targetsIn(effect): string[] {
  return isLocal(effect) ? [] : targetsOf(effect.type, effect.params.cell);
}

export function sameEffect(left, right): boolean {
  return (
    left.type === right.type &&
    ["cell", "amount", "password", "id", "run", "disposition"].every(
      (name) => left.params[name] === right.params[name],
    )
  );
}

export function shareTarget(left, right): boolean {
  return targetsIn(left).some((target) => targetsIn(right).includes(target));
}

export function isNear({ effect: denied }, effect): boolean {
  return targetsIn(denied).length === 0 ? denied.type === effect.type : shareTarget(denied, effect);
}

export function forbids(denial, effect): boolean {
  const { effect: denied, cover } = denial;
  if (sameEffect(denied, effect)) return true;
  if (cover === "target") return isNear(denial, effect);
  return cover !== undefined && denied.type === effect.type && effect.params.amount >= cover.amount.min;
}

/** What was erased can be neither replayed nor matched in full. It gives way only to an owner's approval of the very call. */
export function isOrderedAfresh({ erased, lostItsKey }, { authority }): boolean {
  return erased === true && (authority.kind === "answer" || lostItsKey === true);
}
