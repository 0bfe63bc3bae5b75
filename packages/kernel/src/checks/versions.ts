import { basisOf } from "../facts/inquiry.js";
import { replan } from "../facts/refusal.js";
import type { Check } from "./check.js";

/** A worker with an outdated policy decides nothing, and an admission holds only for the versions that it was evaluated at. */
export const versions: Check<"policyVersion"> = {
  appliesTo: ["new", "resend"],
  needs: () => ({ policyVersion: true }),

  judge(inquiry, { policyVersion }) {
    const { policy, evaluatedAt, local } = inquiry;
    if (policyVersion > policy.version) {
      const message = `This worker has policy version ${policy.version}, and calls have been decided under ${policyVersion}. Restart it with the current policy. After a rollback, an owner sets the version back.`;
      return { block: replan({ code: "stale", moved: ["policy"], message }) };
    }
    if (!evaluatedAt || !local?.versions) return undefined;
    const basis = basisOf(inquiry);
    const moved = (["portfolio", "capacity", "policy"] as const).filter(
      (name) => evaluatedAt[name] !== basis[name],
    );
    if (moved.length === 0) return undefined;
    const message = `The ${moved.join(" and the ")} changed after this was evaluated. Evaluate it again.`;
    return { block: replan({ code: "stale", moved, message }) };
  },
};
