import {
  A_NAME,
  A_POSITIVE,
  ANYTHING,
  type Constraints,
  checkConstraints,
  checkOptions,
  digestOf,
  type Grant,
  instantMs,
  listOf,
  type Requirement,
  SpragError,
} from "@sprag/core";
import { type EffectSelector, patternsOf } from "@sprag/kernel";
import { grants, requests } from "@sprag/ledger";
import type { Acting } from "../engine/extensions.js";
import { endGrant, fileGrant } from "../owners/filing.js";
import { usableGrant } from "../owners/records.js";
import { notFound, ownersJson } from "./answers.js";

export interface GrantOptions {
  /** Names the grant. Giving it again changes nothing and returns the first, even if that has been revoked since. */
  readonly id?: string;
  readonly effect: EffectSelector;
  /** Only effects whose params fit. */
  readonly where?: Constraints;
  /** Every mission of the scope unless set. */
  readonly mission?: string;
  readonly maxUses: number;
  /** When it ends: milliseconds since 1970, a date, or an ISO time with a zone. */
  readonly until: number | Date | string;
}

export const A_TIME: Requirement = [
  "milliseconds since 1970, a Date, or an ISO time with a zone",
  (value) => timeOf(value) !== undefined,
];

export function timeOf(until: unknown): number | undefined {
  const ms =
    until instanceof Date
      ? until.getTime()
      : typeof until === "number"
        ? Math.floor(until)
        : instantMs(until);
  return Number.isSafeInteger(ms) ? ms : undefined;
}

export const A_SELECTOR: Requirement = ["a definition, a type, a glob, or a list of those", isSelector];

function isSelector(value: unknown): boolean {
  const patterns = listOf(value).map((item) => (typeof item === "string" ? item : Object(item).type));
  return patterns.length > 0 && patterns.every(A_NAME[1]);
}

export async function grant(
  { tx, owners, owner, sign }: Acting,
  newId: string,
  options: GrantOptions,
): Promise<Grant> {
  checkOptions(
    "grant",
    options,
    {
      id: A_NAME,
      effect: A_SELECTOR,
      where: ANYTHING,
      mission: A_NAME,
      maxUses: A_POSITIVE,
      until: A_TIME,
    },
    ["effect", "maxUses", "until"],
  );
  const { id = newId, effect, where, mission, maxUses } = options;
  if (options.id !== undefined) {
    const first = await owners.grant(id);
    if (first) return first.grant;
    if (await grants.get(tx, id)) {
      throw new SpragError(
        "owner_unverified",
        `The grant ${id} exists with no signature that counts, so it covers nothing. Give this one another id.`,
      );
    }
  }
  const until = timeOf(options.until) ?? 0;
  if (until <= tx.now)
    throw new SpragError(
      "invalid_argument",
      "A grant's until is in the past. Give the time at which it ends, not how long it lasts.",
    );
  const terms = {
    effect: patternsOf(effect),
    ...(where !== undefined && { where: checkConstraints(ownersJson("where", where), "where") }),
    ...(mission !== undefined && { mission }),
    maxUses,
    until,
  };
  const signed = sign({ action: "grant", grantId: id, seq: tx.nextSeq, ...terms });
  const given = await grants.add(tx, { id, scope: tx.scope, ...terms, owner, at: tx.now }, signed);
  await fileGrant(tx, given);
  return given;
}

export async function revoke({ tx, owners, owner, sign }: Acting, id: string): Promise<void> {
  const found = (await owners.grant(id)) ?? (await grants.get(tx, id));
  if (!found) throw notFound(tx, "grant", id);
  if (found.revoked) return;
  const signed = sign({ action: "revoke", grantId: id });
  await tx.append(found.grant.mission, { type: "revoked", grantId: id, owner, signed });
  await endGrant(tx, { ...found.grant, id });
}

/** The id of the grant that is given with a request's approval: one for one question, however often the answer arrives. */
export const grantIdOf = (requestId: string, digest: string): string =>
  `grt_${digestOf({ id: requestId, digest }).slice(0, 26)}`;

/** Takes back the grants that were given with a request, under any of its digests. */
export async function revokeGrantsOn(acting: Acting, requestId: string): Promise<void> {
  const { tx, owners } = acting;
  for (const digest of await requests.digestsOf(tx, requestId)) {
    const id = grantIdOf(requestId, digest);
    if (await usableGrant(owners, id, tx.now)) await revoke(acting, id);
  }
}
