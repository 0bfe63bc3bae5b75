import { type AttemptRecord, type CallRecord, digestOf, sameJson } from "@sprag/core";

/**
 * Whether two calls are the same in all that an effect is made from. If their fingerprints differ, the effect's
 * definition or the tool's mapping has changed. A call with no arguments has nothing to be known by.
 */
export function isSameCall(left: CallRecord, right: CallRecord): boolean {
  return (
    left.args !== null &&
    left.tool === right.tool &&
    left.server === right.server &&
    left.actor === right.actor &&
    sameJson(left.args, right.args) &&
    sameJson(left.facts, right.facts)
  );
}

/** Names a call's very words in its mission, whatever effect they give. */
export function wordingOf({ mission, tool, server, args }: CallRecord): string | undefined {
  return args === null ? undefined : digestOf({ mission, tool, server, args });
}

/**
 * When an attempt ended, for telling a retry from a later call. A read may confirm it a month afterwards, and that
 * must not make next month's call look like its retry.
 */
export function endOfAttempt({ status, settlement, leaseUntil }: AttemptRecord, now: number): number {
  if (status === "running" || !settlement) return now;
  const isByLaterRead = settlement.reply === undefined && settlement.resolvedBy === undefined;
  return isByLaterRead ? Math.min(settlement.at, leaseUntil) : settlement.at;
}
