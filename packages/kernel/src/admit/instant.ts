export const MINUTE_MS = 60_000;

const DATE = String.raw`(\d{4})-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])`;
const CLOCK = String.raw`(?:[01]\d|2[0-3]):[0-5]\d`;
const INSTANT = new RegExp(String.raw`^${DATE}T${CLOCK}(?::[0-5]\d(?:\.\d{1,3}0{0,6})?)?(?:Z|[+-]${CLOCK})$`);

/**
 * The time in ms, or NaN unless the text is a real ISO 8601 time with a zone. `Date.parse` alone
 * would read a time with no zone as local, and 30 February as a day in March.
 */
export function parseInstant(text: unknown): number {
  const match = typeof text === "string" ? INSTANT.exec(text) : null;
  if (!match || Number(match[3]) > daysInMonth(Number(match[1]), Number(match[2]))) return Number.NaN;
  return Date.parse(match[0]);
}

function daysInMonth(year: number, month: number): number {
  if (month === 2) return year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0) ? 29 : 28;
  return month === 4 || month === 6 || month === 9 || month === 11 ? 30 : 31;
}
