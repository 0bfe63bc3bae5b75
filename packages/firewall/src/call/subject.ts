import { A_NAME, type Effect, type InvalidEffect, isObject, type JsonObject, SpragError } from "@sprag/core";
import {
  type Blueprint,
  invalidEffect,
  isInvalidEffect,
  makeEffect,
  NO_SECRETS,
  type Origin,
  originOf,
  type Scrubber,
  sealSecrets,
} from "@sprag/effects";
import type { Engine } from "../engine/engine.js";

/** An effect's code with the real params to give it, and the means to keep their secrets out of the ledger. */
export interface Subject {
  readonly blueprint: Blueprint;
  readonly params: JsonObject;
  readonly scrubber: Scrubber;
}

export const UNNAMED = "(unnamed)";
const [, isName] = A_NAME;

/** The effect itself if this firewall's definition made it. Any other is parsed again, and must come out the same. */
export function trusted(engine: Engine, effect: unknown): Effect | InvalidEffect {
  const refuse = (field: string, message: string) => invalidEffect(UNNAMED, [{ field, message }]);
  if (!isObject(effect) || typeof effect.type !== "string") {
    return refuse(
      "effect",
      "This is not an effect. Call a definition with its params to make one, synchronously.",
    );
  }
  if (isInvalidEffect(effect)) return effect;
  const origin = originOf(effect);
  const blueprint = isName(effect.type) ? engine.registry.get(effect.type) : undefined;
  if (!blueprint) {
    return refuse(
      "type",
      `The effect ${JSON.stringify(effect.type.slice(0, 200))} is not declared. Add it to openFirewall's effects.`,
    );
  }
  if (origin?.blueprint === blueprint) return effect as unknown as Effect;
  const again = makeEffect(blueprint, origin ? origin.input : effect.params);
  return again.problems || again.fingerprint === effect.fingerprint
    ? again
    : refuse("params", "The effect's params do not give its fingerprint. Make it again from its definition.");
}

export function subjectOf(
  { options: { secretKey } }: Engine,
  effect: Effect,
): Subject & { readonly effect: Effect } {
  const origin = originOf(effect) as Origin;
  const subject = { blueprint: origin.blueprint, params: effect.params };
  if (!effect.secret) return { effect, scrubber: NO_SECRETS, ...subject };
  if (secretKey === undefined)
    throw new SpragError("invalid_argument", "An effect has secret params, so openFirewall needs secretKey.");
  return { ...subject, ...sealSecrets(effect, origin, secretKey) };
}
