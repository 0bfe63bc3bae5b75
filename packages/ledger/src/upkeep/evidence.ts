import { type EventBody, isObject } from "@sprag/core";
import { type Kysely, type RawBuilder, type SqlBool, sql } from "kysely";
import type { Grammar } from "../dialect.js";
import type { Tables } from "../schema.js";

/** Rejects unless one of `keys` signed the payload. The ledger itself knows no cryptography. */
export type Verify = (
  receipt: { readonly payload: string; readonly kid: string; readonly signature: string },
  keys: object[],
) => Promise<unknown>;

/** What every check works from. */
export interface Evidence {
  readonly db: Kysely<Tables>;
  readonly grammar: Grammar;
  readonly ledgerId: string;
  readonly verify: Verify;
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
