import type { VNode } from "preact";
import type { Waiting } from "../../../src/queries/inbox.js";
import { agoText, leftText } from "../../shared/format.js";
import { Pill } from "../../shared/status.js";
import { useStanding } from "../state/live.js";
import { EffectLine } from "./effect-line.js";

const SOON_MS = 86_400_000;

/** A waiting request in a list. */
export function WaitingLine({
  waiting: { request, mine, missing },
}: {
  waiting: Omit<Waiting, "seq">;
}): VNode {
  const { now, owner } = useStanding();
  const { approvals, mission, requestedAt, expiresAt = Number.POSITIVE_INFINITY } = request;
  const needed = approvals.length + missing;
  const isSoon = expiresAt - now <= SOON_MS;
  return (
    <>
      <EffectLine call={request} />
      <p class="line soft">
        <span>{mission}</span>
        <time>{agoText(requestedAt, now)}</time>
      </p>
      {(!mine || needed > 1 || isSoon) && (
        <p class="pills">
          {!mine && (
            <Pill>{approvals.some((given) => given.owner === owner) ? "You approved" : "For others"}</Pill>
          )}
          {needed > 1 && (
            <Pill>
              {approvals.length} of {needed}
            </Pill>
          )}
          {isSoon && <Pill tone="doubt">{leftText(expiresAt, now)}</Pill>}
        </p>
      )}
    </>
  );
}
