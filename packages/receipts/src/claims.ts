import { A_COUNT, isObject, type SettledStatus, SpragError } from "@sprag/core";
import { authenticate, type Opened, type TokenType } from "./jws.js";
import { checkValidity, type Keys, refuseRevoked } from "./trust.js";

export const STATUSES: readonly SettledStatus[] = ["verified", "unverified", "mismatch", "failed", "unknown"];

export type Test = (value: unknown) => boolean;

export const isText: Test = (value) => typeof value === "string";
export const isCount: Test = A_COUNT[1];
export const isDigest: Test = (value) => typeof value === "string" && /^[0-9a-f]{64}$/.test(value);
export const isTexts: Test = (value) => Array.isArray(value) && value.every(isText);
export const isEffect: Test = (value) => isObject(value) && isText(value.type) && isTexts(value.targets);

/** A kind of token. Claims that `needs` does not name are let through, so that a later Sprag may add some. */
export interface Kind<Claims> {
  readonly typ: TokenType;
  /** The claim that is held against its key's validity. */
  readonly dated: keyof Claims & string;
  readonly needs: { readonly [Name in keyof Claims]?: Test };
}

/**
 * Checks all that every token must pass: its form, signature and claims, and the policy for its key.
 * `vouched` lets a revoked key by, for a caller that has a trusted key's word for the same payload.
 */
export async function read<Claims>(
  { typ, dated, needs }: Kind<Claims>,
  token: unknown,
  keys: Keys,
  vouched = false,
): Promise<Opened<Claims>> {
  const opened = await authenticate(typ, token, keys);
  if (!vouched) refuseRevoked(opened.key);
  const tests = { ledger: isText, scope: isText, [dated]: Number.isSafeInteger, ...needs };
  for (const [name, holds] of Object.entries(tests as Record<string, Test>)) {
    if (!holds(opened.claims[name]))
      throw new SpragError("token_malformed", `The token's claim "${name}" is missing or of the wrong form.`);
  }
  checkValidity(opened.key, opened.claims[dated] as number);
  return opened as Opened<Claims>;
}
