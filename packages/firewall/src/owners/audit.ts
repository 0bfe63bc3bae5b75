import { digestOf, errorText, type HistoryEvent, SpragError, sameJson } from "@sprag/core";
import type { OwnersEvidence } from "@sprag/ledger";
import {
  type Jwk,
  openAnswer,
  type ReceiptClaims,
  type TrustedOwners,
  verifyAuthority,
} from "@sprag/receipts";
import { PinnedOwners } from "./pin.js";

/**
 * Finds what a ledger records in an owner's name that the owner did not sign. Every key that an owner has ever had
 * will do here: a signature that no longer counts is not thereby damage.
 */
export async function* auditOwners({ ledgerId, ownerSets, history }: OwnersEvidence): AsyncGenerator<string> {
  const pinned = new PinnedOwners({ id: ledgerId, nonce: () => "" }, undefined);
  const keys = new Map<string, Map<string, Jwk>>();
  for (const [index, entry] of ownerSets.entries()) {
    try {
      if (!pinned.take(entry))
        yield `The vote at ${entry.seq} to change the owners has no signature that counts.`;
    } catch (error) {
      if (index > 0 || !(error instanceof SpragError)) throw error;
      yield error.message;
      return;
    }
    for (const [name, own] of Object.entries(pinned.known?.owners ?? {})) {
      for (const { kid, kty, crv, x } of own)
        keys.set(name, (keys.get(name) ?? new Map()).set(kid, { kty, crv, x }));
    }
  }
  const owners = Object.fromEntries([...keys].map(([name, own]) => [name, [...own.values()]]));

  // Owners may be pinned on a ledger that is in use, and what came before has no signature.
  const signing = new Set<string>();
  let resolved: string | undefined;
  for await (const { event, wasPinned } of history) {
    const { scope, seq, type } = event;
    if (wasPinned || signaturesIn(event)) signing.add(scope);
    if (!signing.has(scope) || event.erased) continue;
    try {
      await checkEvent(event, ledgerId, owners, resolved);
    } catch (error) {
      yield `Scope ${JSON.stringify(scope)}: no owner's signature bears out the event ${seq} (${type}). ${errorText(error)}`;
    }
    if (type === "resolved") resolved = event.attemptId;
  }
}

function signaturesIn(event: HistoryEvent): boolean {
  return "signed" in event || (event.type === "claimed" && event.answers !== undefined);
}

/** `resolved` is the attempt of the last `resolved` event, which is written just before its settlement. */
async function checkEvent(
  event: HistoryEvent,
  ledger: string,
  owners: TrustedOwners,
  resolved: string | undefined,
): Promise<void> {
  if (event.type === "claimed" && ["answer", "grant"].includes(event.authority.kind)) {
    const asReceipt = { ...event, ledger, fingerprint: event.effect.fingerprint, claimedAt: event.at };
    await verifyAuthority(asReceipt as unknown as ReceiptClaims, { owners });
  }
  if (event.type === "settled" && event.resolvedBy !== undefined && event.attemptId !== resolved)
    throw new Error("It names an owner who signed no resolution.");
  const due = claimsDue(event);
  if (!due) return;
  if (!("signed" in event)) throw new Error("It is not signed.");
  const claims: Readonly<Record<string, unknown>> = { ...openAnswer(event.signed, owners) };
  for (const [name, value] of Object.entries({ ...due, ledger, scope: event.scope })) {
    if (!sameJson(claims[name] ?? null, value ?? null))
      throw new Error(`The owner signed for another ${name}.`);
  }
}

/** What the signature on an owner's event must say. */
function claimsDue(event: HistoryEvent): object | undefined {
  switch (event.type) {
    case "approved":
      return { action: "approve", owner: event.owner, requestId: event.requestId, digest: event.digest };
    case "denied": {
      const { owner, requestId, id } = event.denial;
      return { action: "deny", owner, requestId, denialId: id };
    }
    case "declined":
      return { action: "decline", owner: event.owner, requestId: event.requestId, digest: event.digest };
    case "amended": {
      const { owner, requestId, digest, params, amendedRequestId } = event;
      return { action: "amend", owner, requestId, digest, params: digestOf(params), amendedRequestId };
    }
    case "lifted":
      return { action: "lift", owner: event.owner, denialId: event.denialId };
    case "granted": {
      const { owner, id, effect, where, mission, maxUses, until } = event.grant;
      return { action: "grant", owner, grantId: id, seq: event.seq, effect, where, mission, maxUses, until };
    }
    case "revoked":
      return { action: "revoke", owner: event.owner, grantId: event.grantId };
    case "resolved":
      return { action: "resolve", owner: event.owner, attemptId: event.attemptId, applied: event.applied };
    case "reviewed": {
      const { attemptId, requestId, breakerId } = Object(event);
      return {
        action: "review",
        owner: event.owner,
        attemptId,
        requestId,
        breakerId,
        note: digestOf(event.note),
      };
    }
    case "capacity_set": {
      const { owner, seq, resources, resetSpent } = event;
      return { action: "set_capacity", owner, seq, resources: digestOf(resources), resetSpent };
    }
    case "acknowledged":
      return { action: "acknowledge", owner: event.owner, seq: event.seq, mission: event.mission };
    case "erased":
      return { action: "erase", owner: event.owner, number: event.number };
    case "mission_closed":
      return { action: "close_mission", owner: event.owner, mission: event.mission };
    case "policy_version_set":
      return { action: "set_policy_version", owner: event.owner, seq: event.seq, version: event.version };
    default:
      return undefined;
  }
}
