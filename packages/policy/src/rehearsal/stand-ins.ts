import {
  type Effect,
  isJsonObject,
  type Json,
  type JsonObject,
  type Settlement,
  sameJson,
} from "@sprag/core";
import { type Behaviour, type Blueprint, blueprintOf, defineEffect, implied } from "@sprag/effects";
import { ANY_PARAMS } from "../file/effects.js";
import type { AnyEffect } from "../toolbox/toolbox.js";

/** What a call found: what its effect acts on, and the state before. */
export interface Scene {
  readonly targets: readonly string[];
  readonly before?: Json;
  readonly opaque?: boolean;
  readonly parts?: readonly Effect[];
}

/** How an attempt is to end. */
export type Ending = Pick<Settlement, "status" | "reply" | "actuals">;

/** Marks the state after an attempt, which is made up, so that it is never taken for a state before. */
const AFTER = "sprag:after";

/** Effects that never look at the world. Their reads give the states that they are told to. */
export class StandIns {
  /** The call that is being made. Calls are made one at a time. */
  scene: Scene = { targets: [] };
  readonly #endings = new Map<string, Ending>();

  /** For an effect whose definition is not at hand. It takes any params, and the scene's targets and parts. */
  define(
    type: string,
    {
      opaque,
      shared,
      onRepeat,
      readsBack,
    }: Pick<Blueprint, "opaque" | "shared" | "onRepeat"> & { readsBack: boolean },
  ): AnyEffect {
    const asPart = (params: JsonObject) =>
      this.scene.parts?.find((part) => part.type === type && sameJson(part.params, params));
    return defineEffect({
      type,
      params: ANY_PARAMS,
      opaque: opaque ?? ((params) => (asPart(params) ?? this.scene).opaque === true),
      shared,
      onRepeat,
      target: (params) => (asPart(params) ?? this.scene).targets,
      implies: (params) =>
        asPart(params)
          ? []
          : (this.scene.parts ?? []).map((part) => implied({ type: part.type, params: part.params })),
      ...this.#reading(readsBack),
    });
  }

  /** The same effect in all but its read. */
  imitate(effect: AnyEffect): AnyEffect {
    const { expect, check, settleMs: _, ...rest } = blueprintOf(effect) as Blueprint;
    return defineEffect<unknown, JsonObject, Json>({ ...rest, ...this.#reading(Boolean(expect || check)) });
  }

  /** Has every later read of an attempt show this ending. */
  end(attemptId: string, { status, actuals }: Ending): void {
    this.#endings.set(attemptId, { status, actuals });
  }

  #reading(readsBack: boolean): Behaviour<JsonObject, Json> {
    const endingIn = (state: Json) =>
      isJsonObject(state) ? (state[AFTER] as Ending | undefined) : undefined;
    return {
      // A read's idempotency key is its attempt's id.
      read: (_, { idempotencyKey }) => {
        const ending = this.#endings.get(idempotencyKey);
        if (!ending) return this.scene.before ?? null;
        if (readsBack && ending.status === "unverified") throw new Error("No read confirmed it.");
        return { [AFTER]: ending };
      },
      ...(readsBack && { check: (_, __, state) => endingIn(state)?.status === "verified" }),
      actual: (_, state) => endingIn(state)?.actuals ?? {},
    };
  }
}
