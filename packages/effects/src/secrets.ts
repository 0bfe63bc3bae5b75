import { createHmac } from "node:crypto";
import {
  canonicalJson,
  type Effect,
  fingerprintOf,
  isJsonArray,
  isJsonObject,
  type Json,
  type JsonObject,
  type Reading,
  valueAt,
} from "@sprag/core";
import type { Blueprint, Origin } from "./define.js";
import { targetsOf } from "./normalize.js";
import type { Registry } from "./registry.js";

/** Replaces one call's secrets by their HMACs, wherever they appear. */
export interface Scrubber {
  json(value: Json): Json;
  text(text: string): string;
}

export const NO_SECRETS: Scrubber = { json: (value) => value, text: (text) => text };

/** Names a secret key without revealing it, so that a ledger can refuse another. */
export function secretKeyId(key: string | Uint8Array): string {
  return createHmac("sha256", key).update("sprag key id").digest("hex").slice(0, 32);
}

/** The form of an effect that may be stored, and a scrubber for all else that its call stores. */
export function sealSecrets(
  effect: Effect,
  { blueprint, input }: Origin,
  key: string | Uint8Array,
): { readonly effect: Effect; readonly scrubber: Scrubber } {
  const names = effect.secret ?? [];
  const seal = sealer(key);
  // Before parsing, a secret may have been spelt another way.
  const values = names.flatMap((name) => [valueAt(effect.params, [name]), valueAt(input, [name])]);
  return {
    effect: sealed(effect, blueprint, seal),
    scrubber: scrubberOf(values.flatMap(leavesOf), names, seal),
  };
}

/** A reading in the form that denials are stored in, with its real params beside it for the rules. */
export function sealReading(
  reading: Reading,
  declared: Pick<Registry, "get">,
  key: string | Uint8Array | undefined,
): Reading & { readonly params?: JsonObject } {
  const { effect } = reading;
  const blueprint = effect.secret && declared.get(effect.type);
  if (!blueprint || key === undefined) return reading;
  return { ...reading, effect: sealed(effect, blueprint, sealer(key)), params: effect.params };
}

const sealer = (key: string | Uint8Array) => (value: Json) =>
  `hmac:${createHmac("sha256", key).update(canonicalJson(value)).digest("hex")}`;

// The other params and the targets are not scrubbed. If they were, a caller could hide a target from a
// denial by choosing its name as the secret.
function sealed(effect: Effect, blueprint: Blueprint, seal: (value: Json) => string): Effect {
  const params: JsonObject = Object.fromEntries(
    Object.entries(effect.params).map(([name, value]) => [
      name,
      effect.secret?.includes(name) ? seal(value) : value,
    ]),
  );
  return {
    ...effect,
    params,
    fingerprint: fingerprintOf(effect.type, params),
    targets: targetsOf(blueprint, params),
  };
}

const MIN_PART_LENGTH = 8;

function leavesOf(value: Json | undefined): (string | number)[] {
  if (typeof value === "number" || (typeof value === "string" && value !== "")) return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(leavesOf) : [];
}

function scrubberOf(
  secrets: readonly (string | number)[],
  names: readonly string[],
  seal: (value: Json) => string,
): Scrubber {
  // Errors and logs quote a value as it travelled: inside JSON, a URL or a header.
  const seals = new Map<string, string>();
  for (const secret of secrets) {
    const plain = String(secret);
    const spellings = [
      JSON.stringify(plain).slice(1, -1),
      encodeURIComponent(plain),
      new URLSearchParams({ "": plain }).toString().slice(1),
      Buffer.from(plain).toString("base64"),
      plain,
    ];
    // Each has its own HMAC, or a target that stored the escaped form by mistake would pass for right.
    for (const spelling of spellings) seals.set(spelling, seal(spelling));
  }
  const longestFirst = [...seals].sort(([left], [right]) => right.length - left.length);

  // Splitting, where replacing would rescan its own output, keeps a short secret from matching inside an HMAC.
  const replace = (text: string, next: number): string => {
    const entry = longestFirst[next];
    if (entry === undefined) return text;
    return text
      .split(entry[0])
      .map((part) => replace(part, next + 1))
      .join(entry[1]);
  };
  const text = (value: string) => replace(value, 0);

  // A secret may have been built from an argument, as "Bearer …" is from a token.
  const isPartOfSecret = (value: string) =>
    value.length >= MIN_PART_LENGTH && secrets.some((secret) => String(secret).includes(value));

  const json = (value: Json): Json => {
    if (typeof value === "string") return isPartOfSecret(value) ? seal(value) : text(value);
    if (typeof value === "number") return seals.has(String(value)) ? seal(value) : value;
    if (isJsonArray(value)) return value.map(json);
    if (!isJsonObject(value)) return value;
    // A state's field with a secret's name holds the old secret, which this call was never told.
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [
        names.includes(key) ? key : text(key),
        names.includes(key) && item !== null ? seal(item) : json(item),
      ]),
    );
  };
  return { json, text };
}
