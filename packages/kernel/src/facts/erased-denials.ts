import {
  type Constraints,
  canonicalJson,
  type Denial,
  type DenialRemains,
  type Effect,
  effectsOf,
  instantMs,
  type Json,
  listOf,
  paramAt,
} from "@sprag/core";
import { keyOfType, keysOfCovered, keysToLookUp } from "./denial-index.js";
import { isAlone, placesOf } from "./denial-reach.js";
import { eachDenied } from "./parts.js";

// An erased denial has no values, but only keyed hashes of the keys that it was filed under.

/** A standing denial that has been erased. */
export interface ErasedDenial extends Denial {
  readonly remains: DenialRemains;
  /** Whether it has a hash of this key. */
  has(key: string): boolean;
}

const keyOfValue = (param: string, value: Json) =>
  `value:${param}:${canonicalJson(instantMs(value) ?? value)}`;
const keyOfKind = (param: string, value: Json) => `kind of value:${param}:${typeof value}`;
const isScalar = (value: Json) => typeof value !== "object";

/** The values that each param of a cover must have, if that is all that it asks. */
function valuesOf(cover: Constraints): [param: string, values: readonly Json[]][] | undefined {
  const entries = Object.entries(cover).map(([param, { equals, oneOf, ...others }]) => {
    const values = oneOf ?? (equals === undefined ? [] : [equals]);
    const isPlain = Object.keys(others).length === 0 && (equals === undefined || oneOf === undefined);
    return [param, isPlain && values.every(isScalar) ? values : []] as [string, readonly Json[]];
  });
  return entries.every(([, values]) => values.length > 0) ? entries : undefined;
}

/** A key names only an effect's first path, so it does not show whether an interval or a second path is met too. */
const hasExactKeys = (effect: Effect) =>
  placesOf(effect).every(({ kind }, index) => kind === "path" && index === 0);

/** The keys that a denial needs besides those that it is filed under, and what may be kept of its cover in the clear. */
export function remainsOf(denial: Denial): { keys: string[]; terms: Omit<DenialRemains, "hashes"> } {
  const { effect, cover } = denial;
  const values = typeof cover === "object" ? valuesOf(cover) : [];
  const inexact = effectsOf(denial).filter((one) => !hasExactKeys(one) || (one === effect && !values));
  const types = [...new Set(inexact.map(({ type }) => type))];
  const untargeted = eachDenied(denial).filter((one) => one.effect.targets.length === 0);
  const isAloneIn = (type: string) => untargeted.every((one) => one.effect.type !== type || isAlone(one));
  const alone = [...new Set(untargeted.map((one) => one.effect.type))].filter(isAloneIn);
  return {
    keys: [
      ...types.map(keyOfType),
      ...(values ?? []).flatMap(([param, all]) =>
        all.flatMap((value) => [keyOfValue(param, value), keyOfKind(param, value)]),
      ),
    ],
    terms: {
      ...(types.length > 0 && { inexact: types }),
      ...(alone.length > 0 && { alone }),
      ...(values?.length && { params: values.map(([param]) => param) }),
    },
  };
}

/** After a deploy, a denial with any cover is filed under such a key, so that its respelled target finds it. */
const isOfWholeTarget = (key: string) => /^(covers|all):/.test(key);

/** Whether an erased denial forbids an effect, or `undefined` where its hashes cannot tell. */
export function erasedCovers(denial: ErasedDenial, effect: Effect): boolean | undefined {
  const { inexact = [], params } = denial.remains;
  const isInexact = inexact.includes(effect.type);
  const forbids = (key: string) =>
    isOfWholeTarget(key) ? denial.cover === "target" : !(isInexact && key.startsWith("outline:"));
  if (keysOfCovered(effect).some((key) => forbids(key) && denial.has(key))) return true;
  if (effect.type === denial.effect.type && params?.every((param) => hasValue(denial, effect, param)))
    return true;
  return isInexact ? undefined : false;
}

/** As with a cover that can be read, a param that is absent or of another kind counts as a match. */
function hasValue(denial: ErasedDenial, effect: Effect, param: string): boolean {
  const value = paramAt(effect.params, param);
  return (
    value === undefined ||
    listOf(value).some((item) => denial.has(keyOfValue(param, item)) || !denial.has(keyOfKind(param, item)))
  );
}

/** Whether an effect is on an erased denial's target, or names the same thing under another version of its definition. */
export function isNearErased(denial: ErasedDenial, effect: Effect, mission: string): boolean {
  const isSameType = denial.has(`kind:${effect.type}`);
  if (effect.shared && !isSameType) return false;
  const isNear = (key: string) =>
    /^(near|all):/.test(key)
      ? !denial.remains.alone?.includes(effect.type)
      : /^(target|inside|covers):/.test(key) || (isSameType && key.startsWith("name:"));
  const { all, newest } = keysToLookUp(effect, mission);
  return [...all, ...newest].some((key) => isNear(key) && denial.has(key));
}
