import { clip, isObject, type JsonObject, listOf, SpragError } from "@sprag/core";
import {
  type Amounts,
  type Behaviour,
  blueprintOf,
  defineEffect,
  type EffectFamily,
  implied,
} from "@sprag/effects";
import { z } from "zod";
import { OF_EFFECT, OF_OBSERVED, OF_OUTLOOK, OF_READ, OF_REPLY, OF_STATES } from "../cel/environment.js";
import type { AnyEffect } from "../toolbox/toolbox.js";
import { A_FLAG, type Compiler, type Wanted } from "./compiler.js";
import { paramsSchema } from "./params.js";
import type { EffectSpec } from "./schema.js";

/** Calls a tool that only reads, and gives its result. It throws if the read fails. */
export type CallTool = (tool: string, args: JsonObject) => unknown;

/** What a file's effects are built with. */
export interface Surroundings {
  readonly compiler: Compiler;
  /** What relative paths start from. */
  readonly folder: string;
  readonly callTool?: CallTool;
}

/** Takes a JSON object as it is. */
export const ANY_PARAMS = z.custom<JsonObject>();

const MAX_CACHED_MEMBERS = 1000;
const A_SENTENCE: Wanted = { describes: "a string", types: ["string"] };
const TARGETS: Wanted = { describes: "a string or a list of strings", types: ["string", "list"] };

/** `mcp.<tool>`, for each tool that has no mapping. Its arguments are its params, and it has no target. */
export function openFamily(): EffectFamily {
  // A model chooses the names, so there may be any number of them.
  const members = new Map<string, AnyEffect>();
  return {
    type: "mcp.*",
    unmapped: true,
    member(type) {
      const known = members.get(type);
      if (known) return known;
      if (members.size === MAX_CACHED_MEMBERS) members.clear();
      const member = defineEffect({
        type,
        params: ANY_PARAMS,
        onRepeat: "run",
        describe: (args) => callText(type, args),
      });
      members.set(type, member);
      return member;
    },
  };
}

function callText(type: string, args: JsonObject): string {
  const given = Object.entries(args).map(([name, value]) => `${name} ${clip(JSON.stringify(value), 60)}`);
  return clip(
    `Call the tool ${type.slice("mcp.".length)}${given.length > 0 ? ` with ${given.join(", ")}` : ""}`,
    300,
  );
}

/** The definition that a file declares. It gives nothing where it has added a flaw. */
export function declaredEffect(type: string, spec: EffectSpec, around: Surroundings): AnyEffect | undefined {
  const { params, onRepeat, repeatable, secret, idempotent, settleMs } = spec;
  try {
    return defineEffect<JsonObject, JsonObject, unknown>({
      type,
      params: params ? paramsSchema(params, around.folder) : ANY_PARAMS,
      ...{ onRepeat, repeatable, secret, idempotent, settleMs },
      ...functionsOf(["effects", type], spec, around),
    });
  } catch (error) {
    if (!(error instanceof SpragError)) throw error;
    around.compiler.flaws.push({ path: ["effects", type], message: `cannot be declared. ${error.message}` });
    return undefined;
  }
}

function functionsOf(
  path: readonly string[],
  { target, read, describe, expect, check, actual, implies, opaque }: EffectSpec,
  { compiler, callTool }: Surroundings,
): Behaviour<JsonObject, unknown> {
  const isOpaque =
    typeof opaque === "string" && compiler.reader<boolean>([...path, "opaque"], opaque, OF_EFFECT, A_FLAG);
  const behaviour: Behaviour<JsonObject, unknown> = {
    opaque: isOpaque ? (params) => isOpaque({ params }) : opaque === true,
  };
  if (implies) {
    const byType = compiler.readers<JsonObject>([...path, "implies"], implies, OF_EFFECT);
    behaviour.implies = (params) =>
      Object.entries(byType({ params })).flatMap(([type, each]) =>
        listOf(each).map((own) => implied({ type, params: own })),
      );
  }
  if (target) {
    const targets = compiler.reader<string | string[]>([...path, "target"], target, OF_EFFECT, TARGETS);
    behaviour.target = (params) => targets({ params });
  }
  if (read) {
    const args = compiler.readers<JsonObject>([...path, "read", "args"], read.args ?? {}, OF_READ);
    const state = compiler.reader([...path, "read", "state"], read.state ?? "result", OF_REPLY);
    const usesRef = Object.keys(read.args ?? {}).some((name) =>
      compiler.expressionAt([...path, "read", "args", name])?.reads.has("ref"),
    );
    behaviour.read = async (params, { ref }) => {
      // What the tool is to make has no id yet, and so is absent.
      if (usesRef && ref === undefined) return null;
      if (!callTool) throw new Error("loadPolicy was given no callTool.");
      const given = args({ params, ref });
      const result = (await callTool(read.tool, given)) ?? null;
      // An error is no state, unless `state` looks at `isError` and says what it means.
      if (Object(result).isError === true && !read.state?.includes("isError"))
        throw new Error(`${read.tool} gave an error: ${JSON.stringify(Object(result).content)}`);
      return state({ args: given, result });
    };
  }
  if (describe) {
    const sentence = compiler.reader<string>([...path, "describe"], describe, OF_OUTLOOK, A_SENTENCE);
    behaviour.describe = (params, before) => sentence({ params, before });
  }
  if (expect) {
    const expected = compiler.reader([...path, "expect"], expect, OF_OUTLOOK);
    behaviour.expect = (params, before) => expected({ params, before });
  }
  if (check) {
    const holds = compiler.reader<boolean>([...path, "check"], check, OF_STATES, A_FLAG);
    behaviour.check = (params, before, observed) => holds({ params, before, observed });
    // A claim knows its check by its text.
    behaviour.check.toString = () => check;
  }
  if (actual) {
    const amounts = compiler.readers<Amounts>([...path, "actual"], actual, OF_OBSERVED);
    behaviour.actual = (params, observed) => amounts({ params, observed });
  }
  return behaviour;
}

/** An effect's params and whether each is optional, where its schema lists them. */
export function paramsOf(
  effect: AnyEffect | undefined,
): ReadonlyMap<string, { optional: boolean }> | undefined {
  const { shape } = Object(blueprintOf(effect)?.params);
  if (!isObject(shape)) return undefined;
  return new Map(
    Object.entries(shape).map(([name, schema]) => [name, { optional: schema instanceof z.ZodOptional }]),
  );
}
