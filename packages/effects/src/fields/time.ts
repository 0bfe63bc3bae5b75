import { type Interval, instantMs } from "@sprag/core";
import { z } from "zod";
import { refuse } from "./refuse.js";
import { noteInterval } from "./trace.js";

/** A time with any offset, parsed to UTC with milliseconds. A time with no zone is refused. */
export function instant(): z.ZodType<string, string> {
  return z.string().transform((text, context) => {
    const ms = instantMs(text);
    if (ms !== undefined) return new Date(ms).toISOString();
    return instantMs(`${text}Z`) === undefined
      ? refuse(context, "must be a real date and time, to the millisecond at most, like 2027-01-04T09:00:00Z")
      : refuse(context, "has no time zone: end it with Z or an offset such as +01:00");
  });
}

/** `{ start, end }`, half-open. A denial of an interval covers any that overlaps it. */
export function interval(): z.ZodType<Interval, Interval> {
  return z
    .strictObject({ start: instant(), end: instant() })
    .transform((span, context) =>
      Date.parse(span.start) < Date.parse(span.end)
        ? noteInterval(span)
        : refuse(context, "must end after it starts"),
    );
}
