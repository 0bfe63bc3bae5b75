// What a param's value stands for, told by its form, since the console has no effect's code.
import { instantMs, isMoney, isObject, type Json } from "@sprag/core";
import { instantText, moneyText, spanText } from "../../shared/format.js";

export type Fields = Readonly<Record<string, Json>>;

export const isFields = (value: Json | undefined): value is Fields => isObject(value);

export const isPath = (value: Json): value is string =>
  typeof value === "string" && /^(?:\/|[A-Za-z]:\\)\S/.test(value);

/** A time with milliseconds is left as it is written, so that no two times look the same. */
export function timeOf(value: Json | undefined): number | undefined {
  const ms = instantMs(value);
  return ms !== undefined && ms % 1000 === 0 ? ms : undefined;
}

export function spanOf(value: Json): string | undefined {
  if (!isFields(value) || Object.keys(value).length !== 2) return undefined;
  const [start, end] = [timeOf(value.start), timeOf(value.end)];
  return start !== undefined && end !== undefined && start < end ? spanText(start, end) : undefined;
}

/** Money, a time or an interval, as a person writes it. */
export function meaningOf(value: Json): string | undefined {
  if (isMoney(value)) return moneyText(value);
  const ms = timeOf(value);
  return ms === undefined ? spanOf(value) : instantText(ms);
}
