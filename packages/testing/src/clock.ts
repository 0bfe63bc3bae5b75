import { type Duration, durationMs, instantMs, SpragError } from "@sprag/core";

/** A clock that moves only when it is told to. */
export interface ManualClock {
  /** The time in milliseconds. It needs no `this`, so pass it as `now`. */
  readonly now: () => number;
  /**
   * Moves forward by milliseconds, or by a duration such as `"90m"` or `"1d"`.
   *
   * @throws SpragError `invalid_argument`
   */
  advance(by: Duration): void;
  /**
   * Moves forward to a time, such as a block's `retryAt`.
   *
   * @throws SpragError `invalid_argument`, also for a time in the past.
   */
  advanceTo(time: number | string | Date): void;
}

/**
 * Makes a clock for windows, cool-downs, expiries and a rule's `now`. A string is ISO 8601 with a zone.
 *
 * @example
 * const clock = manualClock("2027-01-04T08:00:00Z");
 * const firewall = await memoryFirewall({ effects, policy, now: clock.now });
 * clock.advance("1d");
 *
 * @throws SpragError `invalid_argument`
 */
export function manualClock(start: number | string | Date = "2030-01-07T12:00:00Z"): ManualClock {
  let nowMs = timeOf("manualClock", start);
  return {
    now: () => nowMs,
    advance(by) {
      const ms = by === 0 ? 0 : durationMs(by);
      if (ms === undefined) {
        throw new SpragError(
          "invalid_argument",
          'advance needs whole milliseconds, 0 or more, or a duration such as "30s", "90m" or "1d".',
        );
      }
      nowMs += ms;
    },
    advanceTo(time) {
      const ms = timeOf("advanceTo", time);
      if (ms < nowMs) {
        const shown = new Date(nowMs).toISOString();
        throw new SpragError("invalid_argument", `The clock is at ${shown} already, and never goes back.`);
      }
      nowMs = ms;
    },
  };
}

function timeOf(label: string, time: unknown): number {
  // By its tag, because some test runners give each file a Date class of its own.
  const isDate = Object.prototype.toString.call(time) === "[object Date]";
  const ms = typeof time === "number" || isDate ? Number(time) : instantMs(time);
  if (ms !== undefined && new Date(ms).getTime() === ms) return ms;
  throw new SpragError(
    "invalid_argument",
    `${label} needs whole milliseconds, a Date, or a time with a zone such as "2027-01-04T08:00:00Z".`,
  );
}
