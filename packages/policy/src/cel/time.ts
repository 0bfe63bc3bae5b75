import { Duration } from "@marcbachmann/cel-js/evaluator";
import { clip, instantMs } from "@sprag/core";

/** CEL's timestamps and durations. Nothing here depends on the host's time zone. */

export const TIMESTAMP = "google.protobuf.Timestamp";
const DURATION = "google.protobuf.Duration";

const SECOND_NS = 1_000_000_000n;
const DAY_MS = 86_400_000;
/** The years 1 to 9999. */
const [FIRST_MS, LAST_MS] = [-62_135_596_800_000, 253_402_300_799_999];
const MAX_DURATION_NS = 315_576_000_001n * SECOND_NS - 1n;

export function timestampAt(ms: number): Date {
  if (ms >= FIRST_MS && ms <= LAST_MS) return new Date(ms);
  throw new RangeError("timestamp out of range");
}

function parseTimestamp(text: string): Date {
  // A timestamp holds milliseconds, so finer digits are dropped.
  const ms = instantMs(text.replace(/(\.\d{3})\d+/, "$1"));
  if (ms !== undefined) return timestampAt(ms);
  throw new RangeError('timestamp() needs a real date and time with a zone, such as "2027-01-04T09:00:00Z"');
}

export const nanosOf = ({ seconds, nanos }: Duration): bigint => seconds * SECOND_NS + BigInt(nanos);

export function durationOf(nanos: bigint): Duration {
  if (nanos > MAX_DURATION_NS || nanos < -MAX_DURATION_NS) throw new RangeError("duration out of range");
  return new Duration(nanos / SECOND_NS, Number(nanos % SECOND_NS));
}

const UNIT_NS: Readonly<Record<string, number>> = {
  h: 36e11,
  m: 6e10,
  s: 1e9,
  ms: 1e6,
  us: 1e3,
  µs: 1e3,
  ns: 1,
};
const DURATION_PART = /(?=\.?\d)(\d{0,30})(?:\.(\d{0,30}))?(h|ms|m|s|us|µs|ns)/gy;

function parseDuration(text: string): Duration {
  const unsigned = text.replace(/^[+-]/, "");
  let nanos = 0n;
  let length = 0;
  for (const [part, whole = "", fraction = "", unit = ""] of unsigned.matchAll(DURATION_PART)) {
    nanos += (BigInt(whole + fraction) * BigInt(UNIT_NS[unit] ?? 0)) / 10n ** BigInt(fraction.length);
    length += part.length;
  }
  if (unsigned !== "0" && (length === 0 || length < unsigned.length))
    throw new RangeError('duration() needs numbers with units from h to ns, such as "1h30m"');
  return durationOf(text.startsWith("-") ? -nanos : nanos);
}

function durationText(duration: Duration): string {
  const nanos = nanosOf(duration);
  const digits = String(nanos < 0n ? -nanos : nanos).padStart(10, "0");
  const seconds = `${digits.slice(0, -9)}.${digits.slice(-9)}`.replace(/\.?0*$/, "");
  return `${nanos < 0n ? "-" : ""}${seconds}s`;
}

const MAX_CACHED_ZONES = 1000;
const zones = new Map<string, Intl.DateTimeFormat>();

/** The offset that a named zone has at a time, such as "+05:30". Old ones have seconds. */
function offsetIn(timeZone: string, time: Date): string {
  let format = zones.get(timeZone);
  if (!format) {
    if (zones.size === MAX_CACHED_ZONES) zones.clear();
    format = new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
    zones.set(timeZone, format);
  }
  return format.format(time).split("GMT")[1]?.replace("\u2212", "-") || "+00:00";
}

/** A date whose fields in UTC are what a clock in the zone shows. */
function wallClock(time: Date, zone: string): Date {
  const offset = /^[-+\d]/.test(zone) ? zone : offsetIn(zone, time);
  const [, sign, hours, minutes, seconds = 0] =
    /^([+-]?)([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?$/.exec(offset) ?? [];
  if (hours === undefined)
    throw new RangeError(`"${clip(zone, 100)}" is no time zone. Write "Europe/Paris" or "+01:00"`);
  const ms = ((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000;
  return new Date(time.getTime() + (sign === "-" ? -ms : ms));
}

const FIELDS: Readonly<Record<string, (time: Date) => number>> = {
  getFullYear: (time) => time.getUTCFullYear(),
  getMonth: (time) => time.getUTCMonth(),
  getDate: (time) => time.getUTCDate(),
  getDayOfMonth: (time) => time.getUTCDate() - 1,
  getDayOfWeek: (time) => time.getUTCDay(),
  getDayOfYear: (time) => (time.getTime() - new Date(time).setUTCMonth(0, 1)) / DAY_MS,
  getHours: (time) => time.getUTCHours(),
  getMinutes: (time) => time.getUTCMinutes(),
  getSeconds: (time) => time.getUTCSeconds(),
  getMilliseconds: (time) => time.getUTCMilliseconds(),
};

export const TIME_FUNCTIONS = {
  [`timestamp(string): ${TIMESTAMP}`]: parseTimestamp,
  [`timestamp(int): ${TIMESTAMP}`]: (seconds: bigint) => timestampAt(Number(seconds) * 1000),
  [`timestamp(${TIMESTAMP}): ${TIMESTAMP}`]: (time: Date) => time,
  [`int(${TIMESTAMP}): int`]: (time: Date) => BigInt(Math.floor(time.getTime() / 1000)),
  [`string(${TIMESTAMP}): string`]: (time: Date) => time.toISOString().replace(/\.?0*Z$/, "Z"),
  ...Object.fromEntries(
    Object.entries(FIELDS).flatMap(([name, read]) => [
      [`${TIMESTAMP}.${name}(): int`, (time: Date) => BigInt(read(time))],
      [
        `${TIMESTAMP}.${name}(string): int`,
        (time: Date, zone: string) => BigInt(read(wallClock(time, zone))),
      ],
    ]),
  ),
  [`duration(string): ${DURATION}`]: parseDuration,
  [`duration(${DURATION}): ${DURATION}`]: (duration: Duration) => duration,
  [`string(${DURATION}): string`]: durationText,
  [`${DURATION}.getHours(): int`]: (duration: Duration) => duration.seconds / 3600n,
  [`${DURATION}.getMinutes(): int`]: (duration: Duration) => duration.seconds / 60n,
  [`${DURATION}.getSeconds(): int`]: (duration: Duration) => duration.seconds,
  // The whole length, as with the other units. Were it only the fraction, a rule on a long wait would never match.
  [`${DURATION}.getMilliseconds(): int`]: (duration: Duration) => nanosOf(duration) / 1_000_000n,
};
