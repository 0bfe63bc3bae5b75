import {
  clip,
  type Effect,
  type Extent,
  errorText,
  FieldError,
  fingerprintOf,
  formatPath,
  freezeJson,
  type InvalidEffect,
  isJsonArray,
  isJsonObject,
  isObject,
  type Json,
  type JsonObject,
  type JsonPath,
  listOf,
  type Problem,
  valueAt,
} from "@sprag/core";
import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { EffectOptions } from "./definition.js";
import { extentsIn, type PathParam, type Trace, traced } from "./fields/trace.js";
import { movesOrDeletes } from "./verbs.js";

type Options = EffectOptions<unknown, JsonObject, Json>;

const MAX_PROBLEMS = 20;
const MAX_TARGETS = 100;
const MAX_TARGET_LENGTH = 8192;

/** Parses params once, and gives the frozen effect or what is wrong with them. It never throws. */
export function normalize(
  options: Options,
  given: unknown,
): { effect: Effect | InvalidEffect; input: Json; paths?: readonly PathParam[] } {
  try {
    if (given === undefined)
      throw new FieldError([], "is undefined. Pass the params as an object, or {} for none.");
    const input = freezeJson(given);
    const { parsed, trace } = traced(
      () => options.params["~standard"].validate(input),
      movesOrDeletes(options.type),
    );
    if (parsed instanceof Promise) {
      // The refusal below reports the fault. A rejection of this promise has nobody else to go to.
      parsed.catch(() => {});
      throw new FieldError(
        [],
        "has a schema that is asynchronous or that threw: params are parsed synchronously.",
      );
    }
    if (parsed.issues) {
      const problems = parsed.issues.slice(0, MAX_PROBLEMS).map((issue) => problemOf(issue, options));
      return { effect: invalidEffect(options.type, problems), input };
    }
    refuseDroppedKeys(input, parsed.value, trace, []);
    const params = freezeJson(parsed.value);
    const extents = extentsIn(params, trace);
    return { effect: effectOf(options, params, extents), input, paths: pathsIn(params, extents, trace) };
  } catch (error) {
    return {
      effect: invalidEffect(options.type, [problemFrom(error, Boolean(options.secret))]),
      input: null,
    };
  }
}

const refusals = new WeakSet<object>();

export function invalidEffect(type: string, problems: readonly Problem[]): InvalidEffect {
  const effect = Object.freeze({ type, problems: Object.freeze(problems) });
  refusals.add(effect);
  return effect;
}

/** Whether a value came from {@link invalidEffect}, so that its problems are fit to store and show. */
export function isInvalidEffect(value: object): value is InvalidEffect {
  return refusals.has(value);
}

/** A thrown error as a problem. Where secrets are about, its text may quote one, and is left out. */
export function problemFrom(error: unknown, hasSecrets: boolean): Problem {
  if (error instanceof FieldError) return { field: error.field, message: clip(error.message) };
  const detail = hasSecrets ? "its text is left out, because it may hold a secret" : clip(errorText(error));
  return { field: "", message: `Building the effect threw: ${detail}` };
}

function pathsIn(params: Json, extents: readonly Extent[], trace: Trace): PathParam[] {
  return extents.flatMap(({ at }) => {
    const path = valueAt(params, at);
    const note = typeof path === "string" && trace.paths.get(path);
    return note ? { at, path, ...note } : [];
  });
}

function effectOf(options: Options, params: Json, traced: readonly Extent[]): Effect {
  if (!isJsonObject(params)) throw new FieldError([], "must parse to an object of params.");
  const { type, shared } = options;
  const opaque: unknown = typeof options.opaque === "function" ? options.opaque(params) : !!options.opaque;
  if (typeof opaque !== "boolean")
    throw new FieldError(["opaque"], "must give true or false, synchronously.");
  const secret = options.secret?.length ? options.secret : undefined;
  const extents = traced.filter(({ at }) => !secret?.includes(String(at[0])));
  return Object.freeze({
    type,
    params,
    // A secret is never hashed without a key. The firewall, which has one, makes the full fingerprint.
    fingerprint: fingerprintOf(type, params, secret),
    targets: targetsOf(options, params),
    ...(extents.length > 0 && { extents: freezeJson(extents) as unknown as typeof extents }),
    ...(opaque && { opaque }),
    ...(shared && { shared }),
    ...(secret && { secret: Object.freeze([...secret]) }),
  });
}

export function targetsOf(options: Options, params: JsonObject): readonly string[] {
  const targets: readonly unknown[] = options.target ? listOf(options.target(params) ?? null) : [];
  const isName = (target: unknown): target is string =>
    typeof target === "string" &&
    target !== "" &&
    target.length <= MAX_TARGET_LENGTH &&
    target.isWellFormed();
  if (targets.length > MAX_TARGETS || !targets.every(isName)) {
    const advice = targets.some((target) => target instanceof Promise)
      ? "It may not be async."
      : 'Build it from the params, as in (p) => "order/" + p.id.';
    throw new FieldError(
      ["target"],
      `must give a string of 1 to ${MAX_TARGET_LENGTH} characters, or a list of up to ${MAX_TARGETS}. ${advice}`,
    );
  }
  return Object.freeze([...new Set(targets)].sort());
}

function problemOf(issue: StandardSchemaV1.Issue, { secret }: Options): Problem {
  const path = (issue.path ?? []).map((step) => {
    const key = typeof step === "object" ? step.key : step;
    return typeof key === "number" ? key : String(key);
  });
  const field = formatPath(path);
  const message = secret?.includes(String(path[0]))
    ? "is not valid"
    : clip(issue.message.toWellFormed(), 500);
  return { field, message: field === "" ? message : `${field}: ${message}` };
}

/** A key that parsing drops would reach a tool in its arguments without any rule or owner seeing it. */
function refuseDroppedKeys(input: Json, parsed: unknown, trace: Trace, path: JsonPath): void {
  const output = trace.asGiven.get(parsed) ?? parsed;
  if (isJsonArray(input) && Array.isArray(output)) {
    for (const [index, item] of input.entries())
      refuseDroppedKeys(item, output[index], trace, [...path, index]);
  } else if (isJsonObject(input) && isObject(output)) {
    for (const [key, item] of Object.entries(input)) {
      if (!Object.hasOwn(output, key)) {
        throw new FieldError(
          [...path, key],
          "is not in the effect's params. Leave it out, or add it to the schema.",
        );
      }
      refuseDroppedKeys(item, output[key], trace, [...path, key]);
    }
  }
}
