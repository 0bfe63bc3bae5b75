import { amountOf, freezeJson, isObject, roundedUp, type Settlement, SpragError } from "@sprag/core";
import type { Amounts } from "@sprag/effects";

/** Amounts as whole numbers. @throws SpragError `invalid_argument` unless each is a number, 0 or more. */
export function checkAmounts(label: string, amounts: unknown): Amounts {
  if (!isObject(amounts))
    throw new SpragError("invalid_argument", `${label} needs amounts by name, such as { daily: 900 }.`);
  const whole = Object.entries(amounts).map(([name, amount]) => {
    const rounded = roundedUp(amount);
    if (rounded !== undefined) return [name, rounded];
    throw new SpragError(
      "invalid_argument",
      `${label} gave ${String(amount)} for "${name}". Give a number, 0 or more.`,
    );
  });
  return freezeJson(Object.fromEntries(whole)) as Amounts;
}

/** What a reservation counts for after a settlement: `failed` releases it, `unknown` keeps it, an actual replaces it. */
export function charged(name: string, reserved: number, settlement: Settlement | undefined): number {
  if (settlement?.status === "failed") return 0;
  const actual = amountOf(settlement?.actuals, name) ?? reserved;
  return settlement?.status === "unknown" ? Math.max(reserved, actual) : actual;
}
