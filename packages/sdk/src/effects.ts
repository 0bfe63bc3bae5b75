/**
 * Declare effects without loading the ledger.
 *
 * @module sprag/effects
 */
export type { Effect, InvalidEffect } from "@sprag/core";
export {
  defineEffect,
  type EffectDefinition,
  type EffectOptions,
  field,
  type Money,
  type ReadOptions,
} from "@sprag/effects";
