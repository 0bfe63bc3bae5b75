/** Formats may hold narrow spaces, which the page would mark as it does an agent's. */
const plain = (text: string): string => text.replace(/\s/g, " ");

const DAY = { day: "numeric", month: "short" } as const;
const CLOCK = { hour: "2-digit", minute: "2-digit" } as const;
const moment = new Intl.DateTimeFormat("en-GB", { ...DAY, ...CLOCK });
const dated = new Intl.DateTimeFormat("en-GB", { ...DAY, ...CLOCK, year: "numeric" });
const zoned = new Intl.DateTimeFormat("en-GB", { ...DAY, ...CLOCK, year: "numeric", timeZoneName: "short" });

/** The last moment that a `Date` can hold. A grant that is meant to last for good may end later. */
const LAST_MS = 8.64e15;

export function timeText(ms: number): string {
  const date = new Date(Math.min(ms, LAST_MS));
  return plain((date.getFullYear() === new Date().getFullYear() ? moment : dated).format(date));
}

export const spanText = (startMs: number, endMs: number): string => plain(zoned.formatRange(startMs, endMs));
export const numberText = (value: number): string => value.toLocaleString("en-GB");

export function counted(count: number, one: string, many = `${one}s`): string {
  return `${numberText(count)} ${count === 1 ? one : many}`;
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

export function agoText(ms: number, now: number): string {
  const [unit, size] = UNITS.find(([, length]) => now - ms >= length) ?? [];
  return unit ? `${counted(Math.floor((now - ms) / size), unit)} ago` : "just now";
}
