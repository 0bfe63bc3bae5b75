import { amountOf, errorText, type Reason } from "@sprag/core";
import { withParts } from "../facts/parts.js";
import { reject } from "../facts/refusal.js";
import type { CompiledPolicy } from "../policy/compile.js";
import type { Check, Finding } from "./check.js";

/** A call that names an obligation must fit in what is left of its allowance. A resend keeps the draw of its claim. */
export const allowance: Check<"allowance"> = {
  appliesTo: ["new"],
  needs: ({ call, local }) => ({ allowance: local ? undefined : call.obligation }),

  judge(inquiry, { allowance: found }) {
    if (inquiry.call.obligation === undefined || inquiry.local) return undefined;
    const named = `The obligation ${JSON.stringify(inquiry.call.obligation)}`;
    if (found?.status !== "accepted") {
      const state = found && found.status !== "planned" ? `is ${found.status}` : "has not been accepted";
      return { block: reject({ code: "capacity", message: `${named} ${state}, so it has no allowance.` }) };
    }
    const clash = sharedName(inquiry.policy, found.allowance);
    if (clash) return { block: reject({ code: "rule_error", message: clash }) };

    let uses: Readonly<Record<string, number>> = {};
    try {
      for (const [name, amount] of withParts(inquiry).flatMap((each) => Object.entries(each.uses?.() ?? {})))
        uses = { ...uses, [name]: (amountOf(uses, name) ?? 0) + amount };
    } catch (error) {
      return badUses(`The effect's uses could not be evaluated: ${errorText(error)}`);
    }
    const unknown = Object.keys(uses).find((resource) => !Object.hasOwn(found.allowance, resource));
    if (unknown !== undefined)
      return badUses(`The effect uses "${unknown}", which is not one of the scope's resources.`);

    const reasons = Object.entries(uses).flatMap(([resource, amount]): Reason[] => {
      const remaining = Math.max(
        0,
        (amountOf(found.allowance, resource) ?? 0) - (amountOf(found.used, resource) ?? 0),
      );
      const message = `${named} has ${remaining} of ${resource} left, and this needs ${amount}.`;
      return amount > remaining
        ? [{ code: "capacity", resource, over: amount - remaining, remaining, message }]
        : [];
    });
    if (reasons.length === 0) return { hold: { uses } };
    return {
      block: { decision: reasons.every(({ remaining }) => remaining !== 0) ? "REPLAN" : "REJECT", reasons },
    };
  },
};

function badUses(message: string): Finding {
  return { block: reject({ code: "rule_error", name: "uses", message }) };
}

/** Real use is reported by name alone, so a name must mean one thing. It gives what is wrong, if anything. */
export function sharedName({ limits }: CompiledPolicy, resources: object): string | undefined {
  const limit = limits.find(({ name }) => Object.hasOwn(resources, name));
  return limit && `"${limit.name}" is the name of both a limit and a resource. Rename one.`;
}
