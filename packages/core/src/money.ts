import { isObject } from "./json.js";

// ISO 4217 gives every other currency two decimals. Intl's figures are for display: they differ from the
// standard and between Node versions, which would change fingerprints.
const DECIMALS: readonly (readonly [decimals: number, currencies: string])[] = [
  [0, "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF"],
  [3, "BHD IQD JOD KWD LYD OMR TND"],
  [4, "CLF UYW"],
];

/** How many digits of a currency's amounts follow the dot. */
export function decimalsOf(currency: string): number {
  return DECIMALS.find(([, currencies]) => currencies.includes(currency))?.[0] ?? 2;
}

/** Whether a value has the form that `field.money` gives. */
export function isMoney(value: unknown): value is { readonly currency: string; readonly minor: number } {
  if (!isObject(value) || Object.keys(value).length !== 2) return false;
  const { currency, minor } = value;
  const isAmount = typeof minor === "number" && Number.isSafeInteger(minor) && minor >= 0;
  return isAmount && typeof currency === "string" && /^[A-Z]{3}$/.test(currency);
}

/** The minor units of a text such as "12.50". It is `NaN` unless the text is exact. */
export function minorUnits(amount: string, decimals: number): number {
  const [, whole, fraction = ""] = /^(\d+)(?:\.(\d+))?$/.exec(amount) ?? [];
  // "1.000" is a thousand in much of the world, so three decimals are refused even when they are zeros.
  const exact =
    fraction.length <= decimals || (fraction.length !== 3 && /^0*$/.test(fraction.slice(decimals)));
  return whole !== undefined && exact
    ? Number(whole + fraction.slice(0, decimals).padEnd(decimals, "0"))
    : Number.NaN;
}

/** The reverse: "12.50" for 1,250 cents. */
export function majorUnits(minor: number, decimals: number): string {
  const digits = String(minor).padStart(decimals + 1, "0");
  return decimals === 0 ? digits : `${digits.slice(0, -decimals)}.${digits.slice(-decimals)}`;
}
