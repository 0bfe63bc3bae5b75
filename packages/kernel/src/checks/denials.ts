import { type Effect, isOpenRequest, type Reason } from "@sprag/core";
import { keyOfName, keysOfNear, keysToLookUp } from "../facts/denial-index.js";
import { covers, isAlone, isNearMiss } from "../facts/denial-reach.js";
import type { FoundDenial, Needs } from "../facts/facts.js";
import type { Inquiry } from "../facts/inquiry.js";
import { namesIn, namesOf, spellingsOf } from "../facts/names.js";
import { naming, withParts } from "../facts/parts.js";
import { reject } from "../facts/refusal.js";
import type { Check, Question } from "./check.js";

/** An unmapped call that names more things than this is not looked up by each. It counts as opaque. */
export const MAX_NAMES = 256;

/** An owner's "no" blocks what it covers, and makes whatever comes close to it an owner's business. */
export const denials: Check<"denials" | "requests"> = {
  appliesTo: ["new", "resend"],
  needs(inquiry) {
    const each = inquiry.hasNoDenials ? [] : withParts(inquiry).map(searchFor);
    return {
      denials: {
        effects: each.flatMap(({ effects }) => effects),
        all: each.flatMap(({ all }) => all),
        newest: each.flatMap(({ newest }) => newest),
      },
      requests: true,
    };
  },

  judge(inquiry, { denials: found, requests }) {
    if (found.length === 0) return undefined;
    // What an owner approved in place of an effect is no way around the denial of that effect.
    const amended = requests.filter(({ amends, server }) => amends && server === inquiry.call.server);
    const denials = found.filter(({ amendment }) => !amended.some(({ id }) => id === amendment?.requestId));
    const each = withParts(inquiry);
    const refusals = oncePerDenial(denials, (denial) => {
      const forbidden = each.find((one) => forbids(denial, one));
      return forbidden && naming(deniedBy(denial), forbidden.part);
    });
    return {
      block: reject(...refusals),
      ask: each.flatMap((one) => oncePerDenial(denials, (denial) => nearMiss(denial, one))),
    };
  },
};

/** A denial is found once for the call that it answered, and once for each part that it covers. */
function oncePerDenial<T>(
  denials: readonly FoundDenial[],
  find: (denial: FoundDenial) => T | undefined,
): T[] {
  const found = new Map<number, T>();
  for (const denial of denials) {
    const finding = found.has(denial.seq) ? undefined : find(denial);
    if (finding) found.set(denial.seq, finding);
  }
  return [...found.values()];
}

/** A denial of what lies in a folder is filed under the folder too, so the entries need no keys of their own. */
function searchFor({ call, policy, readings = [], isUnmapped }: Inquiry): Needs["denials"] {
  const effects = [call, ...readings.filter(({ inFolder }) => !inFolder)].map(({ effect }) => effect);
  const hasEntries = readings.some(({ inFolder }) => inFolder);
  const each = effects.map((effect) => keysToLookUp(effect, call.mission, hasEntries));
  const names = isUnmapped ? namesIn(call.effect) : [];
  // Where there are admins, each denial has approvers of its own, so a newer one does not speak for an older.
  const near = policy.admins ? effects.flatMap(keysOfNear) : [];
  return {
    effects,
    all: [...each.flatMap((keys) => keys.all), ...near],
    newest: [
      ...each.flatMap((keys) => keys.newest),
      ...(names.length > MAX_NAMES ? ["any"] : names.map(keyOfName)),
    ],
  };
}

/** The denied effect as it was stored, and as today's definition would make it. */
const versionsOf = ({ effect, restated }: FoundDenial) => (restated ? [effect, restated] : [effect]);

/** The call's effect and its readings. Of a folder's entries, only those that the denial can bear on are compared. */
function effectsFor(denied: Effect, { cover }: FoundDenial, { call, readings = [] }: Inquiry): Effect[] {
  const bearsOn = ({ type, targets }: Effect) =>
    targets.some((target) => denied.targets.includes(target)) ||
    (type === denied.type && (typeof cover === "object" || denied.targets.length === 0));
  return [call, ...readings.filter(({ effect, inFolder }) => !inFolder || bearsOn(effect))].map(
    ({ effect }) => effect,
  );
}

function forbids(denial: FoundDenial, inquiry: Inquiry): boolean {
  return (
    denial.isOfCall ||
    versionsOf(denial).some((denied) =>
      effectsFor(denied, denial, inquiry).some((effect) =>
        covers({ effect: denied, cover: denial.cover }, effect),
      ),
    )
  );
}

function deniedBy(denial: FoundDenial): Reason {
  const { id, amendmentStatus: status } = denial;
  const { owner, reason, amendment } = denial.amendedAgain ?? denial;
  const denied = { code: "denied", denialId: id } as const;
  if (!amendment || !status) return { ...denied, message: `${owner} denied this: ${reason}` };
  if (isOpenRequest({ status }))
    return { ...denied, message: `${owner} amended this: ${reason}`, suggested: amendment.params };
  const since = status === "spent" ? "The amended call has been made." : `The amendment is now ${status}.`;
  return { ...denied, message: `${owner} amended this: ${reason} ${since}` };
}

function nearMiss(denial: FoundDenial, inquiry: Inquiry): Question | undefined {
  const { call, part, isUnmapped } = inquiry;
  const names = isUnmapped ? namesIn(call.effect) : [];
  const near =
    (mayBeNear(denial, call.effect) &&
      (versionsOf(denial).some((denied) =>
        effectsFor(denied, denial, inquiry).some((effect) => isNearMiss(denied, effect)),
      ) ||
        mayBeRespelled(denial, call.effect))) ||
    (names.length > 0 &&
      namesOf(denial.effect)
        .flatMap(spellingsOf)
        .some((name) => names.includes(name)));
  if (!near && !call.effect.opaque && names.length <= MAX_NAMES) return undefined;
  const message = near
    ? `An owner denied something close to this: ${denial.reason}`
    : `This tool's real effect cannot be known, and an owner has denied something in this mission: ${denial.reason}`;
  const reason: Reason = { code: near ? "near_miss" : "opaque", denialId: denial.id, message };
  return {
    reason: naming(reason, part),
    since: denial.seq,
    approvers: [{ owners: denial.approvers ?? [], admins: true, quorum: 1 }],
  };
}

/** Reading a file is no way to change it. */
function mayBeNear(denial: FoundDenial, effect: Effect): boolean {
  return (!effect.shared || effect.type === denial.effect.type) && !isAlone(denial);
}

/**
 * Today's definition may fail to parse yesterday's params, or to make a target from them. Targets then compare in any
 * letter case, and by the values and the arguments that they came from.
 */
function mayBeRespelled({ effect: denied, restated, hasSameWords }: FoundDenial, effect: Effect): boolean {
  const inLowerCase = ({ targets }: Effect) => targets.map((target) => target.toLowerCase());
  if (
    denied.type === effect.type &&
    inLowerCase(denied).some((target) => inLowerCase(effect).includes(target))
  )
    return true;
  if (hasSameWords && denied.type === effect.type) return true;
  if (!restated) return false;
  const [then, now] = [namesOf(denied), namesOf(effect)];
  if (then.length > 0 && now.length > 0) return then.some((name) => now.includes(name));
  return denied.type === effect.type && restated.fingerprint === denied.fingerprint;
}
