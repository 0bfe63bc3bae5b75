import { amountOf, freezeJson, isObject, type Settlement, SpragError } from "@sprag/core";
import type { Amounts } from "@sprag/effects";

/** @throws SpragError `invalid_argument` unless every amount is a non-negative integer. */
export function checkAmounts(label: string, amounts: unknown): Amounts {
  if (!isObject(amounts))
    throw new SpragError("invalid_argument", `${label} needs amounts by name, such as { daily: 900 }.`);
  for (const [name, amount] of Object.entries(amounts)) {
    if (!Number.isSafeInteger(amount) || Number(amount) < 0) {
      throw new SpragError(
        "invalid_argument",
        `${label} gave ${String(amount)} for "${name}". Give a whole number, 0 or more.`,
      );
    }
  }
  return freezeJson(amounts) as Amounts;
}

/** What a reservation counts for after a settlement: `failed` releases it, `unknown` keeps it, an actual replaces it. */
export function charged(name: string, reserved: number, settlement: Settlement | undefined): number {
  if (settlement?.status === "failed") return 0;
  const actual = amountOf(settlement?.actuals, name) ?? reserved;
  return settlement?.status === "unknown" ? Math.max(reserved, actual) : actual;
}
