import type { Denial, Effect, Reason } from "@sprag/core";
import { covers, type DenialKeys, isNearMiss, keysToLookUp } from "../facts/denial-index.js";
import type { Inquiry } from "../facts/inquiry.js";
import { reject } from "../facts/refusal.js";
import type { Check, Question } from "./check.js";

/** An owner's "no" blocks what it covers, and makes whatever comes close to it an owner's business. */
export const denials: Check<"denials"> = {
  appliesTo: ["new", "resend"],
  needs: (inquiry) => ({ denials: keysFor(inquiry) }),

  judge(inquiry, { denials }) {
    const judged = denials.map((denial) => ({ denial, effects: effectsFor(denial, inquiry) }));
    const covering = judged.filter(({ denial, effects }) => effects.some((effect) => covers(denial, effect)));
    return {
      block: reject(...covering.map(({ denial }) => deniedBy(denial))),
      ask: judged.flatMap(({ denial, effects }) => nearMiss(denial, effects) ?? []),
    };
  },
};

/** A denial of what lies in a folder is filed under the folder too, so the entries need no keys of their own. */
function keysFor({ call, readings = [] }: Inquiry): DenialKeys {
  if (readings.length === 0) return keysToLookUp(call.effect);
  const each = [call, ...readings.filter(({ inFolder }) => !inFolder)].map(({ effect }) =>
    keysToLookUp(effect),
  );
  const [all, newest] = [each.flatMap((keys) => keys.all), each.flatMap((keys) => keys.newest)];
  return readings.some(({ inFolder }) => inFolder)
    ? { all: [...all, ...newest], newest: [] }
    : { all, newest };
}

/** The call's effect and its readings. Of a folder's entries, only those that the denial can bear on are compared. */
function effectsFor({ effect: denied, cover }: Denial, { call, readings = [] }: Inquiry): Effect[] {
  const bearsOn = ({ type, targets }: Effect) =>
    targets.some((target) => denied.targets.includes(target)) ||
    (type === denied.type && (typeof cover === "object" || denied.targets.length === 0));
  return [call, ...readings.filter(({ effect, inFolder }) => !inFolder || bearsOn(effect))].map(
    ({ effect }) => effect,
  );
}

function deniedBy({ id, owner, reason }: Denial): Reason {
  return { code: "denied", denialId: id, message: `${owner} denied this: ${reason}` };
}

function nearMiss(denial: Denial, effects: readonly Effect[]): Question | undefined {
  const near = effects.some((effect) => isNearMiss(denial, effect));
  if (!near && !effects[0]?.opaque) return undefined;
  const message = near
    ? `An owner denied something close to this: ${denial.reason}`
    : `This tool's real effect cannot be known, and an owner has denied something in this mission: ${denial.reason}`;
  return { reason: { code: near ? "near_miss" : "opaque", denialId: denial.id, message }, since: denial.seq };
}
