import { effectsOf } from "@sprag/core";
import { naming, withParts } from "../facts/parts.js";
import { heldStates } from "../facts/states.js";
import type { Check } from "./check.js";

/**
 * An opaque effect may be a way around what the policy has blocked. A block by a rule counts until an owner
 * acknowledges it, and one for a missing state while that state is missing.
 */
export const opaque: Check<"blocks"> = {
  appliesTo: ["new", "resend"],
  byPolicy: true,
  needs: ({ call }) => ({ blocks: effectsOf(call).some(({ opaque }) => opaque) }),

  judge: (inquiry, { blocks }) => ({
    ask: blocks
      .filter(
        ({ code, missing, recorded }) =>
          code !== "precondition" || heldStates(inquiry, recorded).length < missing.length,
      )
      .flatMap(({ seq, code, name }) => {
        const cause =
          code !== "precondition"
            ? `the rule "${name}" has blocked a call`
            : `a step still lacks the state "${name}"`;
        const message = `This tool's real effect cannot be known, and in this mission ${cause}.`;
        return withParts(inquiry)
          .filter(({ call }) => call.effect.opaque)
          .map(({ part }) => ({ reason: naming({ code: "opaque", name, message }, part), since: seq }));
      }),
  }),
};
