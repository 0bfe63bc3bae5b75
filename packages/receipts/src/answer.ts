import { type Constraints, isObject, listOf, type Reviewed, SpragError } from "@sprag/core";
import { fromBase64url } from "./base64url.js";
import { grantCovers } from "./grant-terms.js";
import { open } from "./jws.js";
import type { Jwk } from "./keys.js";
import type { ReceiptClaims } from "./receipt.js";
import { parsePart } from "./strict-json.js";
import { checkValidity } from "./trust.js";

export const ANSWER = "sprag-answer+jws";

/** Each owner's public key, by name. An owner who has changed keys has a list. */
export type TrustedOwners = Readonly<Record<string, Jwk | readonly Jwk[]>>;

/** What an owner signs for. `seq` is the action's own place in its scope's history. */
export type OwnerAction =
  | {
      readonly action: "approve";
      readonly requestId: string;
      readonly digest: string;
      readonly mission: string;
      readonly fingerprint: string;
      readonly expiresAt: number;
    }
  | {
      readonly action: "deny";
      readonly requestId: string;
      readonly digest: string;
      readonly denialId: string;
    }
  | { readonly action: "decline"; readonly requestId: string; readonly digest: string }
  /** `params` is a digest. The amended request has an `approve` of its own. */
  | {
      readonly action: "amend";
      readonly requestId: string;
      readonly digest: string;
      readonly params: string;
      readonly amendedRequestId: string;
    }
  | { readonly action: "lift"; readonly denialId: string }
  | {
      readonly action: "grant";
      readonly grantId: string;
      readonly seq: number;
      readonly effect: readonly string[];
      readonly where?: Constraints;
      readonly mission?: string;
      readonly maxUses: number;
      readonly until: number;
    }
  | { readonly action: "revoke"; readonly grantId: string }
  | { readonly action: "resolve"; readonly attemptId: string; readonly applied: boolean }
  /** `note` is a digest. */
  | ({ readonly action: "review"; readonly note: string } & Reviewed)
  /** `resources` is a digest. */
  | {
      readonly action: "set_capacity";
      readonly seq: number;
      readonly resources: string;
      readonly resetSpent: boolean;
    }
  | { readonly action: "acknowledge"; readonly seq: number; readonly mission: string }
  /** One transaction of an erasure. `taken` is the digest of the places in history that it takes. */
  | { readonly action: "erase"; readonly number: number; readonly taken: string }
  | { readonly action: "close_mission"; readonly mission: string }
  | { readonly action: "set_policy_version"; readonly seq: number; readonly version: number }
  /** `replaces` counts the ledger's sets of owners from 1. Its scope is empty, since owners serve every scope. */
  | { readonly action: "set_owners"; readonly replaces: number; readonly owners: TrustedOwners };

/** The payload of an owner's signed action. Times are milliseconds since 1970. */
export type AnswerClaims = OwnerAction & {
  readonly v: number;
  readonly ledger: string;
  readonly scope: string;
  readonly owner: string;
  readonly nonce: string;
  readonly issuedAt: number;
};

/** `verifyAnswer` without waiting, as a transaction must. */
export function openAnswer(jws: unknown, owners: TrustedOwners): AnswerClaims {
  const lists = isObject(owners) ? Object.values(owners).map(listOf) : [[]];
  if (!lists.every((keys) => keys.length > 0 && keys.every((key) => isObject(key) && "kty" in key))) {
    throw new SpragError(
      "invalid_key",
      "owners must give each name its public JWK, as `sprag keys export --owners` prints.",
    );
  }
  const name = claimedOwner(jws);
  // Only the named owner's keys are tried, so that one owner cannot sign as another.
  const keys = typeof name === "string" && Object.hasOwn(owners, name) ? listOf(owners[name]) : [];
  try {
    const { claims, key } = open(ANSWER, jws, { keys: [...keys] });
    checkValidity(key, (claims as AnswerClaims).issuedAt);
    return claims as AnswerClaims;
  } catch (cause) {
    if (!(cause instanceof SpragError && cause.code === "unknown_key")) throw cause;
    const message = `The answer is not signed by a key of the owner that it names, ${JSON.stringify(name)}.`;
    throw new SpragError("owner_unverified", message, { cause });
  }
}

/** Longer than any answer. A payload is parsed here before its signature is checked. */
const MAX_ANSWER_LENGTH = 8 * 1024 * 1024;

function claimedOwner(jws: unknown): unknown {
  if (typeof jws !== "string") return undefined;
  if (jws.length > MAX_ANSWER_LENGTH)
    throw new SpragError("token_too_large", "The token is over 8 MiB, which no answer is.");
  const payload = fromBase64url(jws.split(".", 2)[1] ?? "");
  return payload && parsePart(payload, "payload").value.owner;
}

/**
 * Checks that an owner signed an action, and returns its claims.
 *
 * @example
 * const { owner, action } = await verifyAnswer(event.signed, { owners: { ana: anaPublicKey } });
 *
 * @throws SpragError `owner_unverified` for a key that is not that owner's, or a code such as `bad_signature`.
 */
export async function verifyAnswer(
  jws: string,
  options: { readonly owners: TrustedOwners },
): Promise<AnswerClaims> {
  return openAnswer(jws, options?.owners);
}

/**
 * Checks that each owner whom a verified receipt names has signed for that very attempt, and returns the answers.
 * With `quorum`, it also demands the approvals of that many different owners, so a rule or a grant will not do.
 *
 * @example
 * await verifyAuthority(await verifyReceipt(jws, { keys }), { owners, quorum: 2 });
 *
 * @throws SpragError `owner_unverified`, or a code such as `bad_signature`.
 */
export async function verifyAuthority(
  receipt: ReceiptClaims,
  options: { readonly owners: TrustedOwners; readonly quorum?: number },
): Promise<AnswerClaims[]> {
  const { owners, quorum = 0, ...others } = options ?? {};
  if (!isObject(receipt?.authority) || !Number.isSafeInteger(quorum) || Object.keys(others).length > 0) {
    throw new SpragError(
      "invalid_argument",
      "verifyAuthority takes the claims that verifyReceipt gave, and { owners, quorum? } with a whole number.",
    );
  }
  const { authority, resolvedBy } = receipt;
  const refuse = (fault: string) => new SpragError("owner_unverified", `The receipt ${fault}.`);
  const answers = (receipt.answers ?? []).map((jws) => openAnswer(jws, owners));
  const stray = answers.find((answer) => !isFor(receipt, answer));
  if (stray) throw refuse(`carries an answer that ${JSON.stringify(stray.owner)} gave for something else`);

  const approvers = authority.kind === "answer" ? [authority.owner, ...(authority.owners ?? [])] : [];
  const due = [
    ...approvers.map((owner) => ({ owner, action: "approve" })),
    ...(authority.kind === "grant" ? [{ owner: authority.owner, action: "grant" }] : []),
    ...(resolvedBy === undefined ? [] : [{ owner: resolvedBy, action: "resolve" }]),
  ];
  for (const { owner, action } of due) {
    if (!answers.some((answer) => answer.owner === owner && answer.action === action))
      throw refuse(`says that ${JSON.stringify(owner)} chose to ${action} it, and has no signature for that`);
  }
  const count = new Set(approvers).size;
  if (count < quorum) throw refuse(`has ${count} of the ${quorum} approvals that are required here`);
  return answers;
}

function isFor(receipt: ReceiptClaims, answer: AnswerClaims): boolean {
  const { authority, mission, claimedAt } = receipt;
  if (answer.ledger !== receipt.ledger || answer.scope !== receipt.scope) return false;
  if (answer.action === "resolve")
    return (
      answer.attemptId === receipt.attemptId && receipt.status === (answer.applied ? "unverified" : "failed")
    );
  if (answer.action === "grant" && authority.kind === "grant")
    return (
      answer.grantId === authority.grantId &&
      (answer.mission ?? mission) === mission &&
      claimedAt < answer.until &&
      [receipt.effect, ...(receipt.parts ?? [])].some((effect) => grantCovers(answer, effect))
    );
  return (
    answer.action === "approve" &&
    authority.kind === "answer" &&
    answer.requestId === authority.requestId &&
    answer.digest === authority.digest &&
    answer.mission === mission &&
    answer.fingerprint === receipt.fingerprint &&
    claimedAt < answer.expiresAt
  );
}
