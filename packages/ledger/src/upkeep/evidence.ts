import { type EventBody, type HistoryEvent, isObject } from "@sprag/core";
import { type Kysely, type RawBuilder, type SqlBool, sql } from "kysely";
import type { Grammar } from "../dialect.js";
import type { Tables } from "../schema.js";

/** Rejects unless one of `keys` signed the payload. The ledger itself knows no cryptography. */
export type Verify = (
  receipt: { readonly payload: string; readonly kid: string; readonly signature: string },
  keys: object[],
) => Promise<unknown>;

/** Gives the claims of an erasure's record, if one of `keys` signed it. */
export type OpenErasure = (
  jws: string,
  keys: object[],
) => Promise<{
  readonly ledger: string;
  readonly scope: string;
  readonly number: number;
  readonly events: readonly number[];
  readonly receipts: readonly number[];
}>;

/** What the check of owners' signatures is given. */
export interface OwnersEvidence {
  readonly ledgerId: string;
  /** The first set of owners, and then each vote to change them. */
  readonly ownerSets: readonly Tables["owner_sets"][];
  /** Every scope's events in order. `wasPinned` is set where the ledger is known to have had signed owners by then. */
  readonly history: AsyncIterable<{ readonly event: HistoryEvent; readonly wasPinned: boolean }>;
}

/** What every check works from. */
export interface Evidence {
  readonly db: Kysely<Tables>;
  readonly grammar: Grammar;
  readonly ledgerId: string;
  readonly verify: Verify;
  readonly openErasure: OpenErasure;
  /** Checks owners' signatures. */
  readonly auditOwners?: (evidence: OwnersEvidence) => Faults;
}

/** What a check finds, each as a sentence. */
export type Faults = AsyncIterable<string>;

/** A stored object that may be damaged. What is not one has no fields. */
export function fieldsOf(json: string | null): Readonly<Record<string, unknown>> {
  try {
    const value: unknown = JSON.parse(json ?? "null");
    return isObject(value) ? value : {};
  } catch {
    return {};
  }
}

/** Whether the event `e` has a type. It is matched as text, since PostgreSQL's JSON refuses some that a tool may return. */
export function isEvent(type: EventBody["type"]): RawBuilder<SqlBool> {
  return sql`e.body like ${`{"type":"${type}",%`}`;
}

export function inScope(scope: string, fault: string): string {
  return `Scope ${JSON.stringify(scope)}: ${fault}.`;
}

/** A key's validity and revocation are left out: what is no longer trusted is not thereby damaged. */
export async function publicKeysIn(db: Kysely<Tables>): Promise<object[]> {
  return (await db.selectFrom("signing_keys").select("body").execute())
    .map(({ body }) => fieldsOf(body))
    .map(({ kty, crv, x }) => ({ kty, crv, x }));
}
