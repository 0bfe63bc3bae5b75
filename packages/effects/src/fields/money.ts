import { checkOptions, decimalsOf, minorUnits, type Requirement } from "@sprag/core";
import { z } from "zod";
import { refuse } from "./refuse.js";
import { noteRearranged } from "./trace.js";

/** An exact amount: whole minor units, such as cents, of an ISO 4217 currency. */
export interface Money {
  readonly currency: string;
  readonly minor: number;
}

export type MoneyInput =
  | string
  | { readonly amount: string | number; readonly currency?: string }
  | { readonly minor: number; readonly currency?: string };

const A_CURRENCY: Requirement = [
  'a three-letter code, such as "USD"',
  (value) => typeof value === "string" && /^[A-Za-z]{3}$/.test(value),
];

const TEXT = /^(?:([A-Za-z]{3}) ?)?([^A-Za-z ]+)(?: ?([A-Za-z]{3}))?$/;

/**
 * An amount of money, parsed to `{ currency, minor }` with no rounding. It takes `"12.50 USD"`,
 * `{ amount: "12.50", currency: "USD" }` or `{ minor: 1250, currency: "USD" }`. With `currency` set, that
 * one may be left out and any other is refused. A bare number is refused: it could be dollars or cents.
 */
export function money(options: { readonly currency?: string } = {}): z.ZodType<Money, MoneyInput> {
  checkOptions("field.money's argument", options, { currency: A_CURRENCY }, [], "invalid_definition");
  const only = options.currency?.toUpperCase();
  const currency = z.string().optional();
  const given = z.union(
    [
      z.string(),
      z.strictObject({ amount: z.union([z.string(), z.number()]), currency }),
      z.strictObject({ minor: z.number(), currency }),
    ],
    {
      error:
        'must be like "12.50 USD", { amount: "12.50", currency: "USD" } or { minor: 1250, currency: "USD" }',
    },
  );
  return given.transform((input, context) => {
    const parts = typeof input === "string" ? partsOf(input) : input;
    const code = parts.currency?.toUpperCase() ?? only;
    if (code === undefined || !/^[A-Z]{3}$/.test(code)) {
      return refuse(context, "needs a three-letter currency code, such as USD");
    }
    if (only !== undefined && code !== only) return refuse(context, `must be in ${only}`);
    const decimals = decimalsOf(code);
    const minor = "minor" in parts ? parts.minor : minorUnits(String(parts.amount), decimals);
    if (!Number.isSafeInteger(minor) || minor < 0) {
      return refuse(
        context,
        `must be an exact amount of ${code}: not negative, with no grouping, and at most ${decimals} decimals after a dot`,
      );
    }
    return noteRearranged({ currency: code, minor }, input);
  });
}

function partsOf(text: string): { amount: string; currency?: string } {
  const [, before, amount = "", after] = TEXT.exec(text.trim()) ?? [];
  return { amount: before && after ? "" : amount, currency: before ?? after };
}
