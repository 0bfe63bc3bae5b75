import {
  A_FLAG,
  A_FUNCTION,
  A_REPEAT,
  ANYTHING,
  type Effect,
  type InvalidEffect,
  isObject,
  type Json,
  type JsonObject,
  listOf,
  optionsProblem,
  type Requirement,
  SpragError,
} from "@sprag/core";
import type {
  Behaviour,
  EffectDefinition,
  EffectOptions,
  ReadState,
  WriteReadAboveExpect,
} from "./definition.js";
import type { PathParam } from "./fields/trace.js";
import { normalize } from "./normalize.js";

/** A definition's options with their types erased, as the firewall calls them. */
export type Blueprint = EffectOptions<unknown, JsonObject, Json>;

/** Where an effect value came from. A copy or an edit of one has no origin. */
export interface Origin {
  readonly blueprint: Blueprint;
  /** The params before they were parsed. */
  readonly input: Json;
  readonly paths: readonly PathParam[];
}

const blueprints = new WeakMap<object, Blueprint>();
const origins = new WeakMap<object, Origin>();

/**
 * Declares one kind of change in the world, whichever tool asks for it.
 *
 * @example
 * const refund = defineEffect({
 *   type: "payment.refund",
 *   params: z.object({ order: z.string(), cents: z.number().int().positive() }),
 *   target: (p) => `order/${p.order}`,
 *   read: (p) => shop.order(p.order),
 *   expect: (p, before) => ({ refundedCents: before.refundedCents + p.cents }),
 * });
 *
 * @throws SpragError `invalid_definition`, naming the option.
 */
export function defineEffect<Input, Params extends object, Read = WriteReadAboveExpect>(
  options: EffectOptions<Input, Params, Read>,
): EffectDefinition<Input, Params, ReadState<Read>> {
  checkOptions(options);
  const blueprint = Object.freeze({ ...options }) as unknown as Blueprint;
  const make = (params: Input) => makeEffect(blueprint, params) as Effect<Params> | InvalidEffect;
  const definition = Object.assign(make, { type: options.type });
  blueprints.set(definition, blueprint);
  return Object.freeze(definition);
}

export function makeEffect(blueprint: Blueprint, params: unknown): Effect | InvalidEffect {
  const { effect, input, paths = [] } = normalize(blueprint, params);
  origins.set(effect, { blueprint, input, paths });
  return effect;
}

export function blueprintOf(definition: unknown): Blueprint | undefined {
  return typeof definition === "function" ? blueprints.get(definition) : undefined;
}

export function originOf(effect: object): Origin | undefined {
  return origins.get(effect);
}

const A_SCHEMA: Requirement = [
  "a Standard Schema, such as z.object({ … })",
  (value) => "~standard" in Object(value),
];
const isMs = (value: unknown) => typeof value === "number" && Number.isFinite(value) && value >= 0;

const BEHAVIOUR: Readonly<Record<keyof Behaviour<object, unknown>, Requirement>> = {
  target: A_FUNCTION,
  read: A_FUNCTION,
  expect: A_FUNCTION,
  check: A_FUNCTION,
  describe: A_FUNCTION,
  uses: A_FUNCTION,
  actual: A_FUNCTION,
  settleMs: ["a number of milliseconds", isMs],
  idempotent: ["{ forMs }, a number of milliseconds", (value) => isObject(value) && isMs(value.forMs)],
  onRepeat: A_REPEAT,
  repeatable: A_FLAG,
  implies: A_FUNCTION,
  opaque: ["true, false or a function", (value) => typeof value === "boolean" || typeof value === "function"],
  shared: A_FLAG,
  ignoreArgs: ["a list of names", Array.isArray],
  secret: [
    "a list of param names",
    (value) => Array.isArray(value) && value.every((name) => typeof name === "string"),
  ],
};

function checkOptions(options: unknown): void {
  if (!isObject(options) || typeof options.type !== "string" || !/^[^\s*\p{C}]{1,200}$/u.test(options.type)) {
    throw new SpragError(
      "invalid_definition",
      'An effect needs a type such as "payment.refund": up to 200 characters, with no space or "*".',
    );
  }
  const refuse = (problem: string) =>
    new SpragError("invalid_definition", `Effect ${options.type} ${problem}`);
  const problem = optionsProblem(options, { type: ANYTHING, params: A_SCHEMA, ...BEHAVIOUR }, ["params"]);
  if (problem) throw refuse(problem);
  for (const name of ["expect", "check", "actual"]) {
    if (options[name] && !options.read) throw refuse(`has ${name} but no read. Add a read for it to use.`);
  }
  const misfit = misfitIn(options.params);
  if (misfit) throw refuse(misfit);
  // A misspelt secret would be stored in the clear.
  const keys = keysOf(options.params);
  const stray = listOf(options.secret).find((name) =>
    keys ? !keys.includes(String(name)) : String(name).includes("."),
  );
  if (stray !== undefined)
    throw refuse(`names the secret "${stray}", which is not one of its params. Name a top-level param.`);
}

/** What zod would find only when it parses, and report in its own terms. */
function misfitIn(schema: unknown): string | undefined {
  const { shape, _zod: isZod4, _def: isZod } = Object(schema);
  if (!isZod || !isObject(shape)) return undefined;
  for (const [name, member] of Object.entries(shape)) {
    if (typeof member === "function")
      return `has a function for its param "${name}". Call it, as in field.email().`;
    if (!isZod4 && "_zod" in Object(member))
      return `has a zod 4 schema, as each field is, for "${name}" in a zod 3 object. Import z from "zod/v4".`;
  }
  return undefined;
}

/** The keys of a schema that lists them, as zod's objects and their unions do. */
export function keysOf(schema: unknown): string[] | undefined {
  const { shape, options } = Object(schema);
  if (isObject(shape)) return Object.keys(shape);
  const parts = Array.isArray(options) ? options.map(keysOf) : [undefined];
  return parts.every((keys) => keys !== undefined) ? parts.flat() : undefined;
}
