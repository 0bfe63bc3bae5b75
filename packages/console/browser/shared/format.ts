import { decimalsOf, majorUnits } from "@sprag/core";

/** Formats hold several kinds of space, which differ between browsers. */
const plain = (text: string): string => text.replace(/\s/g, " ");

const DAY = { day: "numeric", month: "short" } as const;
const CLOCK = { hour: "2-digit", minute: "2-digit" } as const;
const ZONED = { ...DAY, ...CLOCK, year: "numeric", timeZoneName: "short" } as const;
const moment = new Intl.DateTimeFormat("en-GB", { ...DAY, ...CLOCK });
const dated = new Intl.DateTimeFormat("en-GB", { ...DAY, ...CLOCK, year: "numeric" });
const zoned = new Intl.DateTimeFormat("en-GB", ZONED);
const toTheSecond = new Intl.DateTimeFormat("en-GB", { ...ZONED, second: "2-digit" });

/** The last moment that a `Date` can hold. A grant that is meant to last for good may end later. */
const LAST_MS = 8.64e15;

export function timeText(ms: number): string {
  const date = new Date(Math.min(ms, LAST_MS));
  return plain((date.getFullYear() === new Date().getFullYear() ? moment : dated).format(date));
}

const formatFor = (...times: number[]) => (times.every((ms) => ms % 60_000 === 0) ? zoned : toTheSecond);

/** A time that a call names, with its zone. */
export const instantText = (ms: number): string => plain(formatFor(ms).format(ms));
export const spanText = (startMs: number, endMs: number): string =>
  plain(formatFor(startMs, endMs).formatRange(startMs, endMs));
export const numberText = (value: number): string => value.toLocaleString("en-GB");

/** An exact amount. It is given to `Intl` as text, so that nothing is rounded. */
export function moneyText({ currency, minor }: { currency: string; minor: number }): string {
  const digits = decimalsOf(currency);
  const options = {
    style: "currency",
    currency,
    minimumFractionDigits: digits,
    maximumFractionDigits: digits,
  } as const;
  return plain(new Intl.NumberFormat("en", options).format(majorUnits(minor, digits) as `${number}`));
}

export function counted(count: number, one: string, many = `${one}s`): string {
  return `${numberText(count)} ${count === 1 ? one : many}`;
}

/** The counts of a summary stop at 100. */
export const countText = (count: number): string => (count > 99 ? "99+" : String(count));

export function listText(names: readonly string[], joiner: "and" | "or" = "and"): string {
  return names.length < 2 ? names.join("") : `${names.slice(0, -1).join(", ")} ${joiner} ${names.at(-1)}`;
}

const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

export function durationText(ms: number): string {
  const [unit, size] = UNITS.find(([, length]) => ms >= length && ms % length === 0) ?? ["second", 1000];
  return counted(ms / size, unit);
}

function roughly(ms: number): string | undefined {
  const [unit, size] = UNITS.find(([, length]) => ms >= length) ?? [];
  return unit && counted(Math.floor(ms / size), unit);
}

export function agoText(ms: number, now: number): string {
  const length = roughly(now - ms);
  return length ? `${length} ago` : "just now";
}

export const leftText = (ms: number, now: number): string => `${roughly(ms - now) ?? "Under a minute"} left`;

/** A name as a file's, in any script. */
export const fileNameOf = (name: string): string =>
  [...name.replace(/[^\p{L}\p{M}\p{N}_-]+/gu, "-")]
    .slice(0, 60)
    .join("")
    .replace(/^-+|-+$/g, "") || "mission";
