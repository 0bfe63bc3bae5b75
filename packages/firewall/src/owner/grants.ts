import { type Constraints, checkConstraints, type Grant, instantMs, listOf, SpragError } from "@sprag/core";
import { type EffectSelector, patternsOf } from "@sprag/kernel";
import { grants, type Transaction } from "@sprag/ledger";
import { A_NAME, ANYTHING, checkFields } from "../arguments.js";
import { notFound, ownersJson } from "./answers.js";

export interface GrantOptions {
  readonly effect: EffectSelector;
  /** Only effects whose params fit. */
  readonly where?: Constraints;
  /** Every mission of the scope unless set. */
  readonly mission?: string;
  readonly maxUses: number;
  /** When it ends: milliseconds since 1970, a date, or an ISO time with a zone. */
  readonly until: number | Date | string;
}

function timeOf(until: unknown): number | undefined {
  const ms =
    until instanceof Date
      ? until.getTime()
      : typeof until === "number"
        ? Math.floor(until)
        : instantMs(until);
  return Number.isSafeInteger(ms) ? ms : undefined;
}

function isSelector(value: unknown): boolean {
  const patterns = listOf(value).map((item) => (typeof item === "string" ? item : Object(item).type));
  return patterns.length > 0 && patterns.every(A_NAME[1]);
}

export async function grant(
  tx: Transaction,
  owner: string,
  id: string,
  options: GrantOptions,
): Promise<Grant> {
  checkFields(
    "grant",
    options,
    {
      effect: ["a definition, a type, a glob, or a list of those", isSelector],
      where: ANYTHING,
      mission: A_NAME,
      maxUses: ["a whole number, 1 or more", (value) => Number.isSafeInteger(value) && Number(value) > 0],
      until: [
        "milliseconds since 1970, a Date, or an ISO time with a zone",
        (value) => timeOf(value) !== undefined,
      ],
    },
    { required: ["effect", "maxUses", "until"] },
  );
  const { effect, where, mission, maxUses } = options;
  const until = timeOf(options.until) ?? 0;
  if (until <= tx.now)
    throw new SpragError(
      "invalid_argument",
      "A grant's until is in the past. Give the time at which it ends, not how long it lasts.",
    );
  return grants.add(tx, {
    id,
    scope: tx.scope,
    effect: patternsOf(effect),
    ...(where !== undefined && { where: checkConstraints(ownersJson("where", where), "where") }),
    ...(mission !== undefined && { mission }),
    maxUses,
    until,
    owner,
    at: tx.now,
  });
}

export async function revoke(tx: Transaction, owner: string, id: string): Promise<void> {
  const found = await grants.get(tx, id);
  if (!found) throw notFound(tx, "grant", id);
  if (!found.revoked) await grants.revoke(tx, found.grant, owner);
}
