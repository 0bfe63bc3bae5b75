import { dirname, resolve } from "node:path";
import { BUILT_IN } from "@sprag/builtins";
import { didYouMean, isObject, SpragError } from "@sprag/core";
import type { EffectDefinition, EffectFamily } from "@sprag/effects";
import { checkOwners } from "@sprag/firewall";
import { PassList, type Policy, policyProblems, ToolTable, unsignedApprovers } from "@sprag/kernel";
import type { Preset } from "../presets/preset.js";
import type { AnyEffect, Toolbox } from "../toolbox/toolbox.js";
import type { Sources } from "./baseline.js";
import type { PolicyFile } from "./compiled.js";
import { Compiler } from "./compiler.js";
import { type CallTool, declaredEffect, openFamily } from "./effects.js";
import { looseningFlaws, narrowed, onTopOf } from "./narrowing.js";
import { readAbsentFlagsAsFalse } from "./optional-params.js";
import { idleOriginParams } from "./origin-params.js";
import { ownFilesOf } from "./own-files.js";
import { policyOf } from "./policy.js";
import { presetsOf } from "./presets.js";
import { type Remapping, remappingFlaws } from "./remapping.js";
import { safetyFlaws, withSafety } from "./safety.js";
import { type FileData, fileSchema } from "./schema.js";
import { parseShape } from "./shape.js";
import type { Flaw } from "./source.js";
import { testFlaws } from "./test-flaws.js";
import { mappingOf } from "./tools.js";

/**
 * Checks and compiles a file on top of its baselines. `others` are the types that it may name without declaring them.
 *
 * @throws Mistakes
 */
export function compileFile(
  [source, next, ...rest]: Sources,
  others: readonly string[] = [],
  callTool?: CallTool,
): PolicyFile {
  const baseline = next && compileFile([next, ...rest], others, callTool);
  const given = source.data;
  const { value: data, flaws: misshapen } = parseShape(fileSchema, given);
  const compiler = new Compiler();
  const { flaws } = compiler;
  const around = { compiler, callTool, folder: dirname(resolve(source.file)) };
  const whole = presetsOf(given.presets, source.file, around);
  // Without a preset's effects, each rule that names one would seem to be a mistake.
  if (!whole || (baseline && !data)) throw source.mistakes([...misshapen, ...flaws]);
  const presets = baseline ? narrowed(whole) : whole;

  const own = isObject(given.effects) ? Object.keys(given.effects) : [];
  const inherited = [...typesOf(baseline?.declared), ...(baseline?.inCode ?? [])];
  const types = [...own, ...typesOf(presets.effects), ...inherited, ...others];
  const folders = presets.folders ?? baseline?.folders;
  let policy = policyOf({ ...given, ...(data?.steps && { steps: withSafety(data) }) }, compiler, folders);
  if (baseline && data) {
    const loosening = [
      ...looseningFlaws(data, baseline, others),
      ...remappingFlaws(remappings(data, presets), baseline),
    ];
    if (typesOf(presets.effects).some((type) => inherited.includes(type)))
      loosening.unshift({
        path: ["presets"],
        message: "has effects that the baseline has already. Remove it here.",
      });
    if (loosening.length > 0) throw source.mistakes([...flaws, ...loosening]);
    policy = onTopOf(baseline.policy, policy, data);
  }
  // Where the schema has refused the file, it has said what is misshapen, in words that suit a file.
  const problems = policyProblems(policy, [...types, ...BUILT_IN, "mcp.*"]).filter(
    (problem) => data || !problem.misshapen,
  );
  flaws.push(...misshapen, ...problems.map(adviseOnCode));
  if (!data) throw source.mistakes(flaws);

  const specs = Object.entries(data.effects ?? {});
  const inCode = [
    ...(baseline?.inCode ?? []),
    ...specs.flatMap(([type, spec]) => (spec === "code" ? type : [])),
  ];
  const declared = [
    ...(baseline?.declared ?? []),
    ...presets.effects,
    ...specs.flatMap(([type, spec]) => (spec === "code" ? [] : (declaredEffect(type, spec, around) ?? []))),
  ];
  flaws.push(...idleOriginParams({ declared, inCode: [...inCode, ...others] }, data.origins ?? [], true));
  const reserved = [...BUILT_IN, ...typesOf(presets.effects), ...inherited];
  for (const type of own.filter((name) => reserved.includes(name)))
    flaws.push({ path: ["effects", type], message: "exists already. Name it without declaring it." });
  for (const [type, spec] of specs) {
    for (const at of Object.keys((spec !== "code" && spec.implies) || {}).filter(
      (name) => !types.includes(name),
    )) {
      const advice = didYouMean(at, types) || " Add it to effects.";
      flaws.push({
        path: ["effects", type, "implies"],
        at,
        message: `names the unknown effect "${at}".${advice}`,
      });
    }
  }

  const known = { types, declared, limits: (data.limits ?? []).map(({ name }) => name) };
  const tools = Object.entries(data.tools ?? {});
  const mappings = new ToolTable([
    ...(baseline?.mappings.entries() ?? []),
    ...presets.mappings,
    ...tools.map(([key, spec]) => [key, mappingOf(key, spec, known, compiler)] as const),
  ]);
  const owners = data.owners ?? baseline?.owners;
  flaws.push(
    ...ownerFlaws({ ...data, owners }, policy),
    ...safetyFlaws(data, policy.states),
    ...testFlaws(data, { types, declared, mappings }),
  );
  if (flaws.length > 0) throw source.mistakes(flaws);

  readAbsentFlagsAsFalse(data.rules ?? [], { declared, inCode }, compiler);
  // A tool that the file maps itself is no longer the preset's read.
  const stillPassed = presets.pass.filter((tool) => !Object.hasOwn(data.tools ?? {}, tool));
  const listed = new Set(baseline?.pass ?? [...stillPassed, ...(data.pass ?? [])]);
  // A mapped tool is passed only by its own key, or by a more exact one that is no glob.
  const exceptions = [...mappings.keys()].flatMap((key) => (listed.has(key) ? [] : `!${key}`));
  policy = {
    ...policy,
    ...ownFilesOf(source.file, data, baseline?.policy, folders),
    pass: [...listed, ...exceptions],
  };
  const [pass, passed] = [[...listed], new PassList(policy.pass)];
  return {
    source,
    data,
    compiler,
    baseline,
    policy,
    owners,
    declared,
    inCode,
    mappings,
    pass,
    passed,
    folders,
  };
}

const typesOf = (effects: readonly AnyEffect[] = []) => effects.map(({ type }) => type);

function remappings({ tools = {} }: FileData, presets: Preset): Remapping[] {
  return [
    ...[...presets.mappings].map(([key, { type }]): Remapping => [["presets"], key, type]),
    ...Object.entries(tools).map(([key, { effect }]): Remapping => [["tools", key], key, effect]),
  ];
}

function ownerFlaws({ owners, rules = [] }: FileData, policy: Policy): Flaw[] {
  if (!owners) return [];
  try {
    const count = Object.keys(checkOwners(owners)).length;
    const unmet = rules.flatMap(({ quorum = 1 }, index) =>
      quorum > count
        ? { path: ["rules", index, "quorum"], message: `can never be met: owners names only ${count}.` }
        : [],
    );
    return [...unmet, ...unsignedApprovers(policy, Object.keys(owners))];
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
