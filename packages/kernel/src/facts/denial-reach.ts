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
export function covers({ effect: denied, cover }: Pick<Denial, "effect" | "cover">, effect: Effect): boolean {
  if (cover === "target" && isOnTargetOf(denied, effect)) return true;
  if (denied.type !== effect.type) return false;
  if (denied.fingerprint === effect.fingerprint) return true;
  if (typeof cover === "object" && meets(effect.params, cover, "possibly")) return true;
  if (!denied.extents || outlineOf(denied) !== outlineOf(effect)) return false;
  return placesOf(denied).every((extent) => reaches(extent, denied, effect));
}

/** Whether an effect is close enough to a denied one that only an owner may let it run. */
export function isNearMiss(denied: Effect, effect: Effect): boolean {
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
export function placesOf({ extents = [] }: Effect): Extent[] {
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
export function outlineOf(effect: Effect): string {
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
export function placesAbove({ params, targets, extents = [] }: Effect): string[] {
  return extents.flatMap(({ at, kind }) => {
    const path = valueAt(params, at);
    if (kind !== "path" || typeof path !== "string") return [];
    return targets
      .filter((target) => target.endsWith(path))
      .flatMap((target) => foldersAbove(path).map((folder) => target.slice(0, -path.length) + folder));
  });
}

/** With no target, a denial for a call's parts, or of an effect that only reads, says nothing of others of its type. */
export function isAlone({ effect, parts }: Pick<Denial, "effect" | "parts">): boolean {
  return effect.targets.length === 0 && Boolean(effect.shared || parts);
}
