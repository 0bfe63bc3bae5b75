import { dirname, resolve } from "node:path";
import { BUILT_IN } from "@sprag/builtins";
import { didYouMean, isObject, SpragError } from "@sprag/core";
import type { EffectDefinition, EffectFamily } from "@sprag/effects";
import { checkOwners } from "@sprag/firewall";
import { PassList, type Policy, policyProblems, ToolTable } from "@sprag/kernel";
import type { AnyEffect, Mapping, Toolbox } from "../toolbox/toolbox.js";
import { Compiler } from "./compiler.js";
import { type CallTool, declaredEffect, openFamily } from "./effects.js";
import { readAbsentFlagsAsFalse } from "./optional-params.js";
import { policyOf } from "./policy.js";
import { presetsOf } from "./presets.js";
import { safetyFlaws, withSafety } from "./safety.js";
import { type FileData, fileSchema } from "./schema.js";
import { isUnknownKey, parseShape } from "./shape.js";
import { type Flaw, readSource, type Source } from "./source.js";
import { testFlaws } from "./test-flaws.js";
import { mappingOf } from "./tools.js";

/** A policy file in which no mistake was found. */
export interface PolicyFile {
  readonly source: Source;
  readonly data: FileData;
  readonly policy: Policy;
  /** The effects that the file declares, and those of its presets. */
  readonly declared: readonly AnyEffect[];
  /** The types that it marks as `code`. */
  readonly inCode: readonly string[];
  readonly mappings: ToolTable<Mapping>;
  /** The keys under `pass`, with those of its presets. */
  readonly pass: readonly string[];
  /** The tools that those keys pass, once the mapped ones are taken out. */
  readonly passed: PassList;
  readonly compiler: Pick<Compiler, "expressionAt">;
}

/** @throws SpragError `invalid_policy` if the file cannot be read, or else Mistakes. */
export function readPolicySource(path: string): Promise<Source> {
  return readSource(path, (start) => parseShape(fileSchema, start).flaws.filter(isUnknownKey));
}

/**
 * Checks and compiles a file. `others` are the types that it may name without declaring them.
 *
 * @throws Mistakes
 */
export function compileFile(source: Source, others: readonly string[] = [], callTool?: CallTool): PolicyFile {
  const given = source.data;
  const { value: data, flaws: misshapen } = parseShape(fileSchema, given);
  const compiler = new Compiler();
  const { flaws } = compiler;
  const around = { compiler, callTool, folder: dirname(resolve(source.file)) };
  const presets = presetsOf(given.presets, around);
  // Without a preset's effects, each rule that names one would seem to be a mistake.
  if (!presets) throw source.mistakes([...misshapen, ...flaws]);

  const own = isObject(given.effects) ? Object.keys(given.effects) : [];
  const reserved = [...BUILT_IN, ...presets.effects.map(({ type }) => type)];
  const types = [...own, ...presets.effects.map(({ type }) => type), ...others];
  const nameable = [...types, ...BUILT_IN, "mcp.*"];
  const policy = policyOf({ ...given, ...(data?.steps && { steps: withSafety(data) }) }, compiler);
  // Where the schema has refused the file, it has said what is misshapen, in words that suit a file.
  const problems = policyProblems(policy, nameable).filter((problem) => data || !problem.misshapen);
  flaws.push(...misshapen, ...problems.map(adviseOnCode));
  if (!data) throw source.mistakes(flaws);

  const specs = Object.entries(data.effects ?? {});
  const inCode = specs.flatMap(([type, spec]) => (spec === "code" ? type : []));
  const declared = [
    ...presets.effects,
    ...specs.flatMap(([type, spec]) => (spec === "code" ? [] : (declaredEffect(type, spec, around) ?? []))),
  ];
  for (const type of own.filter((name) => reserved.includes(name)))
    flaws.push({ path: ["effects", type], message: "exists already. Name it without declaring it." });

  const known = { types, declared, limits: (data.limits ?? []).map(({ name }) => name) };
  const tools = Object.entries(data.tools ?? {});
  const mappings = new ToolTable([
    ...presets.mappings,
    ...tools.map(([tool, spec]) => [tool, mappingOf(tool, spec, known, compiler)] as const),
  ]);
  flaws.push(...ownerFlaws(data), ...safetyFlaws(data), ...testFlaws(data, { types, declared, mappings }));
  if (flaws.length > 0) throw source.mistakes(flaws);

  // A tool that the file maps itself is no longer the preset's read.
  const stillPassed = presets.pass.filter((tool) => !Object.hasOwn(data.tools ?? {}, tool));
  const pass = [...new Set([...stillPassed, ...(data.pass ?? [])])];
  readAbsentFlagsAsFalse(data.rules ?? [], { declared, inCode }, compiler);
  // A mapped tool is passed only by its own key, or by a more exact one that is no glob.
  const listed = new Set(pass);
  const keys = [...pass, ...[...mappings.entries()].flatMap(([key]) => (listed.has(key) ? [] : `!${key}`))];
  const passed = new PassList(keys);
  return {
    source,
    data,
    policy: { ...policy, pass: keys },
    declared,
    inCode,
    mappings,
    pass,
    passed,
    compiler,
  };
}

function ownerFlaws({ owners, rules = [] }: FileData): Flaw[] {
  if (!owners) return [];
  try {
    const count = Object.keys(checkOwners(owners)).length;
    return rules.flatMap(({ quorum = 1 }, index) =>
      quorum > count
        ? { path: ["rules", index, "quorum"], message: `can never be met: owners names only ${count}.` }
        : [],
    );
  } catch (error) {
    if (!(error instanceof SpragError)) throw error;
    return [{ path: ["owners"], message: `is refused: ${error.message}` }];
  }
}

function adviseOnCode(flaw: Flaw): Flaw {
  const advice = "Declare it in effects, with the value `code` if the host defines it.";
  return { ...flaw, message: flaw.message.replace("Add it to effects.", advice) };
}

/** A file's effects and the open family, by type and by tool. `fromHost` adds to them, or replaces them. */
export function toolboxOf(
  { declared, mappings }: PolicyFile,
  fromHost: readonly EffectDefinition[],
): Toolbox & { readonly effects: readonly (EffectDefinition | EffectFamily)[] } {
  const family = openFamily();
  const byType = new Map([...declared, ...(fromHost as AnyEffect[])].map((effect) => [effect.type, effect]));
  return {
    effects: [...byType.values(), family],
    mappings,
    effect(type) {
      const effect = byType.get(type) ?? (type.startsWith("mcp.") ? family.member(type) : undefined);
      if (effect) return effect;
      const advice = didYouMean(type, byType.keys());
      throw new SpragError("invalid_definition", `The policy has no effect "${type}".${advice}`);
    },
  };
}
