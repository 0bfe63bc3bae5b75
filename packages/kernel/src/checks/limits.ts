import { durationMs, type Reason, roundedUp } from "@sprag/core";
import type { Draw, Usage } from "../facts/facts.js";
import type { Inquiry } from "../facts/inquiry.js";
import { naming, withParts } from "../facts/parts.js";
import { AMOUNT, consult, eachOrFault, keysOf } from "../policy/consult.js";
import type { Limit } from "../policy/types.js";
import type { Check } from "./check.js";

/** A call must fit in each of its limits. A resend keeps the reservation of its claim. */
export const limits: Check<"counters"> = {
  appliesTo: ["new"],
  byPolicy: true,

  needs: (inquiry, faults) => ({
    counters: summed(
      withParts(inquiry).flatMap((each) =>
        eachOrFault(each.policy.for(each.call.effect.type).limits, faults, (limit) => drawsOn(limit, each)),
      ),
    ),
  }),

  judge({ policy }, { counters }) {
    if (counters.length === 0) return undefined;
    const hold = { limits: counters.map(({ name, key, amount }) => ({ name, key, amount })) };
    const over = counters.filter(({ used, amount, max }) => used + amount > max);
    if (over.length === 0) return { hold };
    return {
      hold,
      block: {
        decision: over.every(canFit) ? "REPLAN" : "REJECT",
        reasons: over.map((usage) => naming(reasonFor(usage, policy.limits), usage.part)),
      },
    };
  },
};

function drawsOn(limit: Limit, inquiry: Inquiry): Draw[] {
  const { input, part } = inquiry;
  const { name } = limit;
  const source = { kind: "limit", name } as const;
  const amount = limit.amount ? Number(roundedUp(consult(source, limit.amount, input, AMOUNT))) : 1;
  const max =
    typeof limit.max === "function" ? Math.floor(consult(source, limit.max, input, AMOUNT)) : limit.max;
  const windowMs = durationMs(limit.window);
  const divisible = limit.amount !== undefined;
  return keysOf(source, limit.per, inquiry).map((key) => ({
    name,
    key,
    amount,
    max,
    windowMs,
    divisible,
    ...(part && { part }),
  }));
}

/** The parts of a call must fit together. A call with fewer of them would ask for less. */
function summed(draws: readonly Draw[]): Draw[] {
  const byCounter = new Map<string, Draw>();
  for (const draw of draws) {
    const counter = `${draw.name}\0${draw.key}`;
    const sum = byCounter.get(counter);
    const both = sum && {
      amount: sum.amount + draw.amount,
      max: Math.min(sum.max, draw.max),
      divisible: true,
    };
    byCounter.set(counter, both ? { ...draw, ...both } : draw);
  }
  return [...byCounter.values()];
}

/** Whether waiting, or asking for less, would help. */
function canFit({ fitsAt, divisible, used, max }: Usage): boolean {
  return fitsAt !== undefined || (divisible && used < max);
}

function reasonFor({ name, amount, used, max, fitsAt }: Usage, all: readonly Limit[]): Reason {
  const message = all.find((limit) => limit.name === name)?.message;
  const remaining = Math.max(0, max - used);
  const when = fitsAt === undefined ? "" : ` It will fit at ${new Date(fitsAt).toISOString()}.`;
  return {
    code: "limit",
    name,
    remaining,
    ...(fitsAt !== undefined && { retryAt: fitsAt }),
    message: `The limit "${name}" has ${remaining} of ${max} left, and this needs ${amount}.${when}`,
    ...(message !== undefined && { message, custom: true }),
  };
}
