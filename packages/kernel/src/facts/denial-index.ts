import {
  type Denial,
  digestOf,
  type Effect,
  type Extent,
  foldersAbove,
  isWithinPath,
  type Json,
  listOf,
  meets,
  overlap,
  spanOf,
  valueAt,
} from "@sprag/core";

/** Whether a denial forbids an effect outright. */
export function covers({ effect: denied, cover }: Denial, effect: Effect): boolean {
  if (cover === "target" && isOnTargetOf(denied, effect)) return true;
  if (denied.type !== effect.type) return false;
  if (denied.fingerprint === effect.fingerprint) return true;
  if (typeof cover === "object" && meets(effect.params, cover, "possibly")) return true;
  if (!denied.extents || outlineOf(denied) !== outlineOf(effect)) return false;
  return placesOf(denied).every((extent) => reaches(extent, denied, effect));
}

/** Whether an effect is close enough to a denied one that only an owner may let it run. */
export function isNearMiss({ effect: denied }: Denial, effect: Effect): boolean {
  // Moving or deleting a folder acts on the denied file inside it.
  return (
    isOnTargetOf(denied, effect) || placesAbove(denied).some((folder) => effect.targets.includes(folder))
  );
}

/** The same target or, for a path, one beneath it. With no target, the type stands in for one. */
function isOnTargetOf(denied: Effect, effect: Effect): boolean {
  if (denied.targets.length === 0) return denied.type === effect.type;
  return [...effect.targets, ...placesAbove(effect)].some((target) => denied.targets.includes(target));
}

/** Where an effect's paths and intervals are. A list of them is one place, whatever its length. */
function placesOf({ extents = [] }: Effect): Extent[] {
  const places = extents.map(({ at, kind }) => ({
    kind,
    at: typeof at.at(-1) === "number" ? at.slice(0, -1) : at,
  }));
  return [...new Map(places.map((place) => [JSON.stringify(place), place])).values()];
}

function reaches({ at, kind }: Extent, denied: Effect, effect: Effect): boolean {
  const itemsOf = ({ params }: Effect) => listOf(valueAt(params, at));
  if (kind === "path") {
    const refused = itemsOf(denied).filter((item) => typeof item === "string");
    return itemsOf(effect).some(
      (asked) => typeof asked === "string" && refused.some((path) => isWithinPath(asked, path)),
    );
  }
  const spansOf = (of: Effect) => itemsOf(of).flatMap((item) => spanOf(item) ?? []);
  const refused = spansOf(denied);
  return spansOf(effect).some((asked) => refused.some((span) => overlap(span, asked)));
}

/** A digest of an effect with its paths and intervals blanked. Effects that differ only in those share it. */
function outlineOf(effect: Effect): string {
  const { type, params, fingerprint, extents } = effect;
  if (!extents) return fingerprint;
  const blanked = structuredClone(params);
  for (const { at } of placesOf(effect)) {
    const parent = valueAt(blanked, at.slice(0, -1)) as Record<string | number, Json> | undefined;
    const key = at.at(-1);
    if (key === undefined) return digestOf({ type });
    if (parent) parent[key] = null;
  }
  return digestOf({ type, outline: blanked });
}

/** For each target that ends in one of the effect's paths, such as `file:/a/b`: the targets of its folders. */
function placesAbove({ params, targets, extents = [] }: Effect): string[] {
  return extents.flatMap(({ at, kind }) => {
    const path = valueAt(params, at);
    if (kind !== "path" || typeof path !== "string") return [];
    return targets
      .filter((target) => target.endsWith(path))
      .flatMap((target) => foldersAbove(path).map((folder) => target.slice(0, -path.length) + folder));
  });
}

/** The fingerprint is a key too, so that a denial outlives a new definition that marks other params as paths. */
function identityKeys(effect: Effect): string[] {
  return [`effect:${effect.fingerprint}`, ...(effect.extents ? [`outline:${outlineOf(effect)}`] : [])];
}

/** The index key of every denial of a type of effect that has no target. */
export function keyOfUntargeted(type: string): string {
  return `near:${type}`;
}

/** The index keys to file a denial under. Any effect that it covers or is near looks up one of them. */
export function keysToFile({ effect, cover }: Pick<Denial, "effect" | "cover">): string[] {
  const untargeted = effect.targets.length === 0;
  const wholeType = typeof cover === "object" || (cover === "target" && untargeted);
  return [
    "any",
    ...identityKeys(effect),
    ...(wholeType ? [`type:${effect.type}`] : []),
    ...(untargeted ? [keyOfUntargeted(effect.type)] : []),
    ...effect.targets.map((target) => `target:${target}`),
    ...placesAbove(effect).map((folder) => `inside:${folder}`),
  ];
}

/** Keys of the index of denials. Under the `newest` keys, only the latest denial matters. */
export interface DenialKeys {
  readonly all: readonly string[];
  readonly newest: readonly string[];
}

/** The index keys to look up for an effect. */
export function keysToLookUp(effect: Effect): DenialKeys {
  return {
    all: [
      ...identityKeys(effect),
      `type:${effect.type}`,
      ...[...effect.targets, ...placesAbove(effect)].map((target) => `target:${target}`),
    ],
    newest: [
      keyOfUntargeted(effect.type),
      ...effect.targets.map((target) => `inside:${target}`),
      ...(effect.opaque ? ["any"] : []),
    ],
  };
}
