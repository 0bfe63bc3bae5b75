import {
  type CallRecord,
  type Denial,
  digestOf,
  type Effect,
  foldersAbove,
  listOf,
  valueAt,
} from "@sprag/core";
import { outlineOf, placesAbove, placesOf } from "./denial-reach.js";
import { namesOf, spellingsOf } from "./names.js";
import { eachDenied } from "./parts.js";

/** Keys of the index of denials. Under the `newest` keys, only the latest few denials matter. */
export interface DenialKeys {
  readonly all: readonly string[];
  readonly newest: readonly string[];
}

/** The index key of every denial of a type of effect that has no target. */
export const keyOfUntargeted = (type: string): string => `near:${type}`;

/** The index key of every denial whose cover can reach any effect of a type. */
export const keyOfType = (type: string): string => `type:${type}`;

export const keyOfCoveredTarget = (target: string): string => `covers:${target}`;

export const keyOfAsked = (mission: string, target: string): string => `asked:${mission}:${target}`;

export const keyOfName = (name: string): string => `name:${name}`;

/** The index key of a denied call's very words, which no change to an effect's definition can alter. */
export function keyOfCall({ mission, actor, facts, tool, args }: CallRecord): string | undefined {
  return args === null ? undefined : `call:${digestOf({ mission, actor, facts, tool, args })}`;
}

/** The same without the caller and the facts, which may be what made the effect. */
export function keyOfWords({ tool, args }: CallRecord): string | undefined {
  return args === null ? undefined : `words:${digestOf({ tool, args })}`;
}

/** Effects that differ only in their paths and intervals share an outline. The first path tells most of those apart. */
function outlineKeys(effect: Effect, spell: (path: string) => string[]): string[] {
  if (!effect.extents) return [];
  const outline = `outline:${outlineOf(effect)}`;
  const first = placesOf(effect).find(({ kind }) => kind === "path");
  if (!first) return [outline];
  const paths = listOf(valueAt(effect.params, first.at)).filter((path) => typeof path === "string");
  return paths.flatMap(spell).map((path) => `${outline}:${path.replace(/[/\\]$/, "")}`);
}

/** The keys of what a denial forbids outright. It shares one with `keysOfCovered` for each effect that it covers. */
export function keysOfCover({ effect, cover }: Pick<Denial, "effect" | "cover">): string[] {
  const wholeTargets =
    effect.targets.length > 0 ? effect.targets.map(keyOfCoveredTarget) : [`all:${effect.type}`];
  return [
    `effect:${effect.fingerprint}`,
    ...outlineKeys(effect, (path) => [path]),
    ...(cover === "target" ? wholeTargets : []),
    ...(typeof cover === "object" ? [keyOfType(effect.type)] : []),
  ];
}

/** The keys of the denials that may cover an effect, but for those with constraints, which have an index of their own. */
export function keysOfCovered(effect: Effect): string[] {
  return [
    `effect:${effect.fingerprint}`,
    `all:${effect.type}`,
    ...outlineKeys(effect, (path) => [path, ...foldersAbove(path)]),
    ...[...effect.targets, ...placesAbove(effect)].map(keyOfCoveredTarget),
  ];
}

/** The index keys to file a denial under. Any effect that it covers or is near looks up one of them. */
export function keysToFile(
  denial: Pick<Denial, "effect" | "parts" | "cover" | "mission" | "amendment">,
): string[] {
  return eachDenied(denial).flatMap(keysOfDenied);
}

function keysOfDenied(denial: Pick<Denial, "effect" | "cover" | "mission" | "amendment">): string[] {
  const { effect, mission, amendment } = denial;
  return [
    "any",
    `kind:${effect.type}`,
    ...keysOfCover(denial),
    ...(effect.targets.length === 0 ? [keyOfUntargeted(effect.type)] : []),
    ...effect.targets.map((target) => `target:${target}`),
    ...(amendment ? [] : effect.targets.map((target) => keyOfAsked(mission, target))),
    ...placesAbove(effect).map((folder) => `inside:${folder}`),
    ...namesOf(effect).flatMap(spellingsOf).map(keyOfName),
  ];
}

/** The keys of the denials that an effect comes close to, or may be a way around. */
export function keysOfNear(effect: Effect): string[] {
  return [
    keyOfUntargeted(effect.type),
    ...effect.targets.map((target) => `inside:${target}`),
    ...[...effect.targets, ...placesAbove(effect)].map((target) => `target:${target}`),
    ...(effect.opaque ? ["any"] : []),
  ];
}

/** The index keys to look up for an effect. With `entries`, it also acts on all that lies in its folders. */
export function keysToLookUp(effect: Effect, mission: string, entries = false): DenialKeys {
  const inside = [keyOfUntargeted(effect.type), ...effect.targets.map((target) => `inside:${target}`)];
  return {
    all: [...keysOfCovered(effect), ...(entries ? [keyOfType(effect.type), ...inside] : [])],
    newest: [
      ...keysOfNear(effect),
      ...effect.targets.map((target) => keyOfAsked(mission, target)),
      // These two find a denial that was given under another version of the effect.
      `kind:${effect.type}`,
      ...namesOf(effect).map(keyOfName),
    ],
  };
}
