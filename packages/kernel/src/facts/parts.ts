import { type CallRecord, clip, type Denial, type Effect, type Reason } from "@sprag/core";
import type { Inquiry } from "./inquiry.js";

const MAX_SHOWN = 300;

/** The call, and then each of its parts as if it had been called. */
export function withParts(inquiry: Inquiry): Inquiry[] {
  const { call, parts = [] } = inquiry;
  return [inquiry, ...parts.map((own) => ({ ...inquiry, ...own, call: { ...call, effect: own.part } }))];
}

/** A reason that says which part it is about. `reading` is the form of the call or part that gave rise to it. */
export function naming(reason: Reason, part: Effect | undefined, reading = part): Reason {
  if (!reading) return reason;
  const { type, targets, params } = reading;
  const what = targets.length > 0 ? `on ${targets.join(" and ")}` : clip(JSON.stringify(params), MAX_SHOWN);
  // An owner's reason or a rule's message may lack its full stop.
  const sentence = reason.message.replace(/[\p{L}\p{N}]$/u, "$&.");
  return {
    ...reason,
    message: `${sentence} The call also amounts to ${type} ${what}.`,
    ...(part && { part: { type: part.type, targets: part.targets, fingerprint: part.fingerprint } }),
  };
}

/** The parts of a call that some reasons are about. */
export function partsNamed({ parts = [] }: CallRecord, reasons: readonly Reason[]): Effect[] {
  const unseen = new Set(reasons.map(({ part }) => part?.fingerprint));
  return parts.filter(({ fingerprint }) => unseen.delete(fingerprint));
}

/** A denial, and the same of each of its parts. Constraints are on the params of the whole call. */
export function eachDenied<Some extends Pick<Denial, "effect" | "parts" | "cover">>(denial: Some): Some[] {
  const cover = denial.cover === "target" ? denial.cover : undefined;
  return [denial, ...(denial.parts ?? []).map((effect) => ({ ...denial, effect, cover, parts: undefined }))];
}
