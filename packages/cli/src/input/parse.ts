import { type Constraints, durationMs, errorText, instantMs } from "@sprag/core";
import { InvalidArgumentError } from "commander";

export function parseWholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError("Give a whole number.");
  return Number(text);
}

/** Zero looks like a duration, so the message that lists the forms would not say what is wrong with it. */
function durationIn(text: string): number | undefined {
  if (/^0+[a-z]+$/.test(text))
    throw new InvalidArgumentError("A duration must be more than zero. Give one such as 1s.");
  return durationMs(text);
}

export function parseDuration(text: string): number {
  const ms = durationIn(text);
  if (ms === undefined) throw new InvalidArgumentError("Give a duration, such as 90s, 30m, 8h or 2d.");
  return ms;
}

/** Only the syntax is checked here. The firewall checks the shape, and names what is wrong with it. */
export function parseConstraints(text: string): Constraints {
  return parseJson(text, '{"cents":{"min":5000}}');
}

export function parseParams(text: string): object {
  return parseJson(text, '{"cents":4000}');
}

function parseJson<T>(text: string, example: string): T {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new InvalidArgumentError(`Give JSON such as '${example}'. ${errorText(error)}`);
  }
}

/** A time in milliseconds, from an ISO time or from a duration that starts now. */
export function parseDeadline(text: string): number {
  const time = new Date(instantMs(text) ?? Date.now() + (durationIn(text) ?? Number.NaN)).getTime();
  if (Number.isNaN(time)) {
    throw new InvalidArgumentError(
      "Give a time with a zone (2027-01-04T18:00:00Z) or a duration (30m, 8h, 2d).",
    );
  }
  return time;
}

/** A time in milliseconds, from an ISO time or from a duration that ends now. */
export function parseCutoff(text: string): number {
  const time = new Date(instantMs(text) ?? Date.now() - (durationIn(text) ?? Number.NaN)).getTime();
  if (Number.isNaN(time))
    throw new InvalidArgumentError(
      "Give a time with a zone (2026-01-01T00:00:00Z) or a duration (12h, 90d).",
    );
  return time;
}
