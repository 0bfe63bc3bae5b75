import { type Classification, durationMs, type Reason, type SettledStatus, stillLasts } from "@sprag/core";
import type { Circuit, CircuitState } from "../facts/facts.js";
import type { Inquiry } from "../facts/inquiry.js";
import { naming, withParts } from "../facts/parts.js";
import { replan } from "../facts/refusal.js";
import { distinct } from "../facts/states.js";
import { eachOrFault, keysOf } from "../policy/consult.js";
import type { Check } from "./check.js";

/** Nothing is sent to a target that keeps failing, until its cool-down is over. Then one trial call is. */
export const breakers: Check<"circuits"> = {
  appliesTo: ["new", "resend"],
  byPolicy: true,

  needs: (inquiry, faults) => ({
    circuits: distinct(withParts(inquiry).flatMap((each) => circuitsOf(each, faults))),
  }),

  judge({ input: { now } }, { circuits }) {
    if (circuits.length === 0) return undefined;
    return {
      block: replan(...circuits.filter(isOpen).flatMap((circuit) => whileCooling(circuit, now) ?? [])),
      hold: { breakers: circuits.map(({ name, key, refusals }) => ({ name, key, refusals })) },
    };
  },
};

function circuitsOf(inquiry: Inquiry, faults: Reason[]): Circuit[] {
  const { policy, call, part } = inquiry;
  return eachOrFault(policy.for(call.effect.type).breakers, faults, (breaker) => {
    const { name, per, failures: threshold, refusals = false } = breaker;
    const coolDownMs = durationMs(breaker.coolDown) ?? 0;
    return keysOf({ kind: "breaker", name }, per, inquiry).map((key) => ({
      name,
      key,
      threshold,
      coolDownMs,
      refusals,
      ...(part && { part }),
    }));
  });
}

export function isOpen({ failures, threshold }: CircuitState): boolean {
  return failures >= threshold;
}

/** A trial holds a breaker only under its lease, so a lost one does not keep it half-open. */
function whileCooling(circuit: CircuitState, now: number): Reason | undefined {
  const { name, failures, failedAt, coolDownMs, trialUntil = now } = circuit;
  const retryAt = Math.max(stillLasts(now, failedAt, coolDownMs) ? failedAt + coolDownMs : now, trialUntil);
  if (retryAt <= now) return undefined;
  const message = `The breaker "${name}" is open after ${failures} failures in a row. Try again at ${new Date(retryAt).toISOString()}.`;
  return naming({ code: "breaker", name, retryAt, message }, circuit.part);
}

/** What the end of one dispatch means to a breaker. A plain refusal says nothing of the target's health. */
export function healthShown(
  status: SettledStatus,
  reply: Classification | undefined,
  countsRefusals: boolean,
): "success" | "failure" | undefined {
  if (status === "verified" || (status === "unverified" && reply === "ok")) return "success";
  return reply === "not_applied" && !countsRefusals ? undefined : "failure";
}
