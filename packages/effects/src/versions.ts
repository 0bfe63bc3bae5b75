import {
  type DefinitionMark,
  type Effect,
  fingerprintOf,
  type InvalidEffect,
  type JsonObject,
  sameJson,
  sha256Hex,
} from "@sprag/core";
import { type Blueprint, keysOf, makeEffect } from "./define.js";
import { targetsOf } from "./normalize.js";

const marks = new WeakMap<Blueprint, DefinitionMark>();

/** What a claim keeps of its definition, so that a worker with another one knows not to judge it. */
export function markOf(blueprint: Blueprint): DefinitionMark {
  const short = (text: string) => sha256Hex(text).slice(0, 12);
  const mark = marks.get(blueprint) ?? {
    params: short(String(keysOf(blueprint.params)?.toSorted())),
    ...(blueprint.check && { check: short(String(blueprint.check)) }),
  };
  marks.set(blueprint, mark);
  return mark;
}

/**
 * A stored effect as today's definition would make it, or `undefined` if that is the same. Where its params cannot be
 * parsed again, as after a renaming, only its targets are made anew.
 */
export function restate(blueprint: Blueprint, stored: Effect): Effect | undefined {
  const parsed = stored.secret ? undefined : parseAgain(blueprint, stored);
  const effect = parsed ?? { ...stored, targets: targetsIfAny(blueprint, stored) };
  const outline = ({ fingerprint, targets, extents }: Effect) => [fingerprint, targets, extents ?? []];
  return sameJson(outline(effect), outline(stored)) ? undefined : effect;
}

/**
 * A stored effect with some params changed, as its definition would make it. It gives nothing where the definition
 * cannot parse stored params again, because it converts them or they hold HMACs.
 */
export function withParams(
  blueprint: Blueprint,
  stored: Effect,
  changes: JsonObject,
): Effect | InvalidEffect | undefined {
  const parsesAgain =
    !stored.secret && makeEffect(blueprint, stored.params).fingerprint === stored.fingerprint;
  return parsesAgain ? makeEffect(blueprint, { ...stored.params, ...changes }) : undefined;
}

/** A schema that converts, as from dollars to cents, would convert again. It shows by never coming to rest. */
function parseAgain(blueprint: Blueprint, { type, params, fingerprint }: Effect): Effect | undefined {
  const known = keysOf(blueprint.params);
  const kept = Object.entries(params).filter(([name]) => !known || known.includes(name));
  const once = makeEffect(blueprint, Object.fromEntries(kept));
  if (once.problems) return undefined;
  if (once.fingerprint === fingerprint) return once;
  return makeEffect(blueprint, once.params).fingerprint === fingerprintOf(type, once.params)
    ? once
    : undefined;
}

function targetsIfAny(blueprint: Blueprint, { params }: Effect): readonly string[] {
  try {
    return targetsOf(blueprint, params);
  } catch {
    // Today's function cannot read yesterday's params. With no target, every effect of the type is near this one.
    return [];
  }
}
