import type { Reason } from "@sprag/core";
import {
  keyOfCall,
  keyOfName,
  keyOfType,
  keyOfWords,
  keysOfNear,
  keysToLookUp,
} from "../facts/denial-index.js";
import { type ErasedDenial, erasedCovers, isNearErased } from "../facts/erased-denials.js";
import type { Inquiry } from "../facts/inquiry.js";
import { namesIn } from "../facts/names.js";
import { naming, withParts } from "../facts/parts.js";
import { reject } from "../facts/refusal.js";
import type { Check, Question } from "./check.js";
import { MAX_NAMES } from "./denials.js";

/** An owner's "no" outlives its erasure. Where hashes cannot show how far it reached, an owner decides. */
export const erasedDenials: Check<"erasedDenials"> = {
  appliesTo: ["new", "resend"],
  // It is worked out only for a ledger that has had an erasure.
  needs: (inquiry) => ({
    erasedDenials: inquiry.hasErasures && !inquiry.hasNoDenials ? searchFor(inquiry) : undefined,
  }),

  judge(inquiry, { erasedDenials: found }) {
    if (found.length === 0) return undefined;
    const each = withParts(inquiry);
    const ofCall = keyOfCall(inquiry.call);
    const refusals = found.flatMap((denial) => {
      const forbidden = each.find(
        (one) =>
          (ofCall && denial.has(ofCall)) || effectsIn(one).some((effect) => erasedCovers(denial, effect)),
      );
      const message = `${denial.owner} denied this. The reason has been erased.`;
      return forbidden ? naming({ code: "denied", denialId: denial.id, message }, forbidden.part) : [];
    });
    return {
      block: reject(...refusals),
      ask: each.flatMap((one) => found.flatMap((denial) => questionOf(denial, one) ?? [])),
    };
  },
};

const effectsIn = ({ call, readings = [] }: Inquiry) => [call, ...readings].map(({ effect }) => effect);

/** Every denial is filed under `any`, so a call that names too many things to look up is close to each. */
function keysOfNames({ call, isUnmapped }: Inquiry): string[] {
  const names = isUnmapped ? namesIn(call.effect) : [];
  return names.length > MAX_NAMES ? ["any"] : names.map(keyOfName);
}

function searchFor(inquiry: Inquiry): { all: string[]; newest: string[] } {
  const each = withParts(inquiry);
  const keys = each.flatMap(({ call, readings = [] }) => {
    const hasEntries = readings.some(({ inFolder }) => inFolder);
    return [call, ...readings.filter(({ inFolder }) => !inFolder)].map(({ effect }) => {
      const { all, newest } = keysToLookUp(effect, call.mission, hasEntries);
      // Where there are admins, each denial has approvers of its own, so a newer one does not speak for an older.
      const near = inquiry.policy.admins ? keysOfNear(effect) : [];
      return { all: [...all, keyOfType(effect.type), ...near], newest };
    });
  });
  const ofCall = [keyOfCall(inquiry.call), keyOfWords(inquiry.call)].filter((key) => key !== undefined);
  return {
    all: [...ofCall, ...keys.flatMap(({ all }) => all)],
    newest: [...keys.flatMap(({ newest }) => newest), ...each.flatMap(keysOfNames)],
  };
}

function questionOf(denial: ErasedDenial, inquiry: Inquiry): Question | undefined {
  const { call, part } = inquiry;
  const ask = (code: Reason["code"], message: string): Question => ({
    reason: naming({ code, denialId: denial.id, message }, part),
    since: denial.seq,
    approvers: [{ owners: denial.approvers ?? [], admins: true, quorum: 1 }],
  });
  const effects = effectsIn(inquiry);
  if (effects.some((effect) => erasedCovers(denial, effect) === undefined))
    return {
      ...ask("near_miss", "An owner denied some effects of this type, and which ones has been erased."),
      // No grant would have overridden the denial that this may fall under.
      answerOnly: true,
    };
  const words = call.effect.type === denial.effect.type ? keyOfWords(call) : undefined;
  if (
    effects.some((effect) => isNearErased(denial, effect, call.mission)) ||
    [...keysOfNames(inquiry), ...(words ? [words] : [])].some((key) => denial.has(key))
  )
    return ask("near_miss", "An owner denied something close to this. The reason has been erased.");
  return call.effect.opaque
    ? ask(
        "opaque",
        "This tool's real effect cannot be known, and an owner has denied something in this mission.",
      )
    : undefined;
}
