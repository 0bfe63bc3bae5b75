import type { Effect } from "./effect.js";
import type { EventBody } from "./events.js";
import type { Reason } from "./reason.js";
import type { ApprovalRequest, CallRecord, Denial, DenialRemains, Grant } from "./records.js";

// What an erasure leaves of each record. Every field that stays is named, so that a new one goes unless it is added
// here. A field that its type requires is left empty.

/** Stands in place of a text that was erased. */
export const ERASED = "(erased)";

/** Every keyed hash that an erasure leaves starts with this, and so sorts after every hash in hex. */
export const ALIAS_MARK = "~";

/** Whether a fingerprint, or the key of a counter, is such a hash. */
export const isAlias = (key: string): boolean => /^~[\w-]{20}$/.test(key);

/** Gives the keyed hash that stands for a fingerprint. */
type Alias = (fingerprint: string) => string;

const effectLeft = ({ type, fingerprint }: Effect, alias: Alias): Effect => ({
  type,
  params: {},
  fingerprint: alias(fingerprint),
  targets: [],
});

const reasonsLeft = (reasons: readonly Reason[]): Reason[] =>
  reasons.map(({ code, name, denialId, attemptId }) => ({
    code,
    name,
    denialId,
    attemptId,
    message: ERASED,
  }));

function callLeft({ scope, mission, actor, tool, server, effect }: CallRecord, alias: Alias): CallRecord {
  return { erased: true, scope, mission, actor, tool, server, args: null, effect: effectLeft(effect, alias) };
}

export function erasedRequest(request: ApprovalRequest, alias: Alias): ApprovalRequest {
  const { id, status, earlier, requestedAt, expiresAt, approvers, amends, approvalTtlMs, quorum } = request;
  const { answer, attemptId } = request;
  return {
    id,
    status,
    earlier,
    requestedAt,
    expiresAt,
    approvers,
    amends,
    approvalTtlMs,
    quorum,
    attemptId,
    digest: "",
    reasons: reasonsLeft(request.reasons),
    approvals: request.approvals.map(({ owner, at }) => ({ owner, at })),
    answer: answer && { owner: answer.owner, at: answer.at, reason: answer.reason && ERASED },
    ...callLeft(request, alias),
  };
}

export function erasedDenial(denial: Denial, alias: Alias, remains: DenialRemains): Denial {
  const { id, seq, scope, mission, requestId, effect, cover, everywhere, approvers, owner, at } = denial;
  return {
    erased: true,
    id,
    seq,
    scope,
    mission,
    requestId,
    everywhere,
    approvers,
    owner,
    at,
    remains,
    effect: effectLeft(effect, alias),
    reason: ERASED,
    cover: cover === "target" ? cover : undefined,
    amendment: denial.amendment && { requestId: denial.amendment.requestId, params: {} },
  };
}

/** An erased grant has ended, and allows nothing. */
export function erasedGrant({ id, seq, scope, effect, mission, uses, owner, at }: Grant): Grant {
  return { erased: true, id, seq, scope, effect, mission, uses, owner, at, maxUses: 0, until: 0 };
}

/** The events that can say something, but for a denial. The others hold only names, times and statuses. */
type Erasable = Extract<
  EventBody,
  {
    type:
      | "blocked"
      | "passed"
      | "requested"
      | "approved"
      | "declined"
      | "amended"
      | "granted"
      | "reviewed"
      | "claimed"
      | "settled"
      | "superseded"
      | "noted";
  }
>;

export type ErasableEvent = Erasable | Extract<EventBody, { type: "denied" }>;

/** `type` stays the first key, since the ledger finds events by the start of their text. */
export function erasedEvent(event: Erasable, alias: Alias): EventBody & { readonly erased: true } {
  const { type, ...rest } = fieldsLeft(event, alias);
  return { type, ...rest, erased: true } as EventBody & { erased: true };
}

function fieldsLeft(event: Erasable, alias: Alias): EventBody {
  const { type } = event;
  switch (type) {
    case "blocked": {
      const { decision, reasons, tool, actor, effect } = event;
      const call = effect && callLeft(event as CallRecord, alias);
      return { type, decision, reasons: reasonsLeft(reasons), tool, actor, ...call };
    }
    case "passed":
      return { type, wouldHaveStopped: reasonsLeft(event.wouldHaveStopped), ...callLeft(event, alias) };
    case "requested":
      return { type, request: erasedRequest(event.request, alias) };
    case "approved":
      return { type, requestId: event.requestId, owner: event.owner, missing: event.missing, digest: "" };
    case "declined":
      return { type, requestId: event.requestId, owner: event.owner, digest: "", reason: ERASED };
    case "amended": {
      const { requestId, amendedRequestId, owner } = event;
      return { type, requestId, amendedRequestId, owner, digest: "", params: {} };
    }
    case "granted":
      return { type, grant: erasedGrant(event.grant) };
    case "reviewed": {
      const { attemptId, requestId } = Object(event);
      return { type, attemptId, requestId, owner: event.owner, note: ERASED };
    }
    case "claimed": {
      const { attemptId, at, authority, basis, readsBack, alreadyTrue, wouldHaveStopped } = event;
      return {
        type,
        attemptId,
        at,
        basis,
        readsBack,
        alreadyTrue,
        authority: authority.kind === "answer" ? { ...authority, digest: "" } : authority,
        holdings: {},
        wouldHaveStopped: wouldHaveStopped && reasonsLeft(wouldHaveStopped),
        ...callLeft(event, alias),
      };
    }
    case "settled": {
      const { attemptId, status, reply, resolvedBy } = event;
      return { type, attemptId, status, reply, resolvedBy };
    }
    case "superseded":
      return { type, attemptId: event.attemptId, reply: event.reply };
    case "noted":
      return { type, actor: event.actor, text: ERASED };
  }
}
