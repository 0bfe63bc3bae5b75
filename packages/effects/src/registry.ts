import { isObject, SpragError } from "@sprag/core";
import { type Blueprint, blueprintOf } from "./define.js";
import type { EffectDefinition, EffectFamily } from "./definition.js";

/** The effects that one firewall knows. */
export class Registry {
  readonly #blueprints = new Map<string, Blueprint>();
  readonly #families: EffectFamily[] = [];

  /** @throws SpragError `invalid_definition` */
  constructor(effects: readonly (EffectDefinition | EffectFamily)[]) {
    for (const [index, effect] of effects.entries()) {
      const blueprint = blueprintOf(effect);
      if (blueprint) {
        if ((this.#blueprints.get(blueprint.type) ?? blueprint) !== blueprint) {
          throw new SpragError(
            "invalid_definition",
            `Two effects have the type ${blueprint.type}. Define it once, and share it.`,
          );
        }
        this.#blueprints.set(blueprint.type, blueprint);
      } else if (isFamily(effect)) {
        this.#families.push(effect);
      } else {
        throw new SpragError(
          "invalid_definition",
          `effects[${index}] is not a definition. Pass what defineEffect returned, without calling it.`,
        );
      }
    }
  }

  /** Every declared type. A family's ends in `*`. */
  get types(): string[] {
    return [...this.#blueprints.keys(), ...this.#families.map(({ type }) => type)];
  }

  get hasSecrets(): boolean {
    return [...this.#blueprints.values()].some(({ secret }) => secret?.length);
  }

  get(type: string): Blueprint | undefined {
    return this.#blueprints.get(type) ?? blueprintOf(this.#familyOf(type)?.member(type));
  }

  isUnmapped(type: string): boolean {
    return !this.#blueprints.has(type) && this.#familyOf(type)?.unmapped === true;
  }

  #familyOf(type: string): EffectFamily | undefined {
    return this.#families.find((family) => type.startsWith(family.type.slice(0, -1)));
  }
}

function isFamily(value: unknown): value is EffectFamily {
  return isObject(value) && typeof value.member === "function" && String(value.type).endsWith(".*");
}
