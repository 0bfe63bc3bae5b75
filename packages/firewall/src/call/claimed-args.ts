import { FieldError, freezeJson, isJsonArray, isJsonObject, type Json, sameJson } from "@sprag/core";

/** A tool's arguments as the ledger would have them but for secrets, or `undefined` if they are not JSON. */
export function argsAsJson(args: unknown): Json | undefined {
  try {
    return freezeJson(args ?? null);
  } catch (error) {
    if (error instanceof FieldError) return undefined;
    throw error;
  }
}

const isSealed = (value: Json) => typeof value === "string" && /hmac:[0-9a-f]{64}/.test(value);

/** Whether arguments could be the `stored` ones, whose secrets are not known. An HMAC there may stand for anything. */
export function couldBe(given: Json | undefined, stored: Json): boolean {
  if (given === undefined) return false;
  if (isSealed(stored)) return true;
  if (isJsonArray(stored) && isJsonArray(given))
    return given.length === stored.length && stored.every((item, index) => couldBe(given[index], item));
  if (!isJsonObject(stored) || !isJsonObject(given)) return sameJson(given, stored);
  const entries = Object.entries(stored);
  return (
    entries.length === Object.keys(given).length &&
    entries.every(([key, item]) => isSealed(key) || (Object.hasOwn(given, key) && couldBe(given[key], item)))
  );
}
