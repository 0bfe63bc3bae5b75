import { type AttemptRecord, sameJson, stillLasts } from "@sprag/core";
import type { PriorAttempts } from "../facts/facts.js";
import type { Inquiry } from "../facts/inquiry.js";
import { reject } from "../facts/refusal.js";
import type { Check } from "./check.js";

/** An attempt goes out again only as the very same request, while its target would still drop a second copy. */
export const resend: Check<never> = {
  appliesTo: ["resend"],

  judge(inquiry, { prior }, mode) {
    const message = mode.is === "resend" && whyNot(inquiry, prior, mode.attempt);
    return message ? { block: reject({ code: "replay", message }) } : undefined;
  },
};

function whyNot(
  { call, input, idempotentForMs = 0 }: Inquiry,
  { earlier }: PriorAttempts,
  { claim }: AttemptRecord,
): string | undefined {
  if (!stillLasts(input.now, claim.at, idempotentForMs)) return "Its idempotency key has expired.";
  if (claim.keyless) return "Its target was not given the idempotency key the first time.";
  // The receipt will name the first call, and another tool may not pass the idempotency key on.
  const sameCaller = call.tool === claim.tool && call.server === claim.server && call.actor === claim.actor;
  if (!sameCaller || !sameJson(call.args, claim.args))
    return "This call has another tool, actor or arguments than the first.";
  if (call.effect.fingerprint !== claim.effect.fingerprint)
    return "Its arguments no longer give the effect that was claimed.";
  return earlier?.untouched === false ? "Another effect has acted on its target since." : undefined;
}
