/** Milliseconds, or a whole number with a unit: `"500ms"`, `"30s"`, `"5m"`, `"1h"`, `"1d"`, `"2w"`. */
export type Duration = number | string;

/** A half-open span of time: it includes `start` and ends just before `end`. */
export interface Interval {
  readonly start: string;
  readonly end: string;
}

const UNIT_MS: Readonly<Record<string, number>> = {
  ms: 1,
  s: 1000,
  m: 60_000,
  h: 3_600_000,
  d: 86_400_000,
  w: 604_800_000,
};

/** A positive duration in milliseconds, or `undefined` for anything else. */
export function durationMs(duration: unknown): number | undefined {
  const [, count, unit = ""] = (typeof duration === "string" && /^(\d+)([a-z]+)$/.exec(duration)) || [];
  const ms = typeof duration === "number" ? duration : Number(count) * (UNIT_MS[unit] ?? Number.NaN);
  return Number.isSafeInteger(ms) && ms > 0 ? ms : undefined;
}

const ZONED_TIME = /^(\d{4}-\d\d-\d\d)T(?:[01]\d|2[0-3]):\d\d(?::\d\d(?:\.\d{1,3}0*)?)?(?:Z|[+-]\d\d:\d\d)$/;

/** The time in milliseconds of an ISO 8601 date and time with a zone, or `undefined` for anything else. */
export function instantMs(text: unknown): number | undefined {
  const [whole, day] = (typeof text === "string" && ZONED_TIME.exec(text.toUpperCase())) || [];
  if (whole === undefined || day === undefined) return undefined;
  const ms = Date.parse(whole);
  // Date.parse takes 30 February for a day in March.
  return Number.isNaN(ms) || !new Date(day).toISOString().startsWith(day) ? undefined : ms;
}

/** How far two clocks that are both right may disagree. */
export const CLOCK_SLACK_MS = 5000;

/**
 * Whether something that began at `since` still lasts. A time in the future was taken from a clock that has been put
 * right since. What it began has ended, so that nothing lasts longer than its own length.
 */
export function stillLasts(now: number, since: number, lengthMs: number): boolean {
  return now < since + lengthMs && (since <= now + CLOCK_SLACK_MS || lengthMs === Number.POSITIVE_INFINITY);
}
