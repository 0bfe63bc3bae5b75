import { BUILT_IN } from "@sprag/builtins";
import { didYouMean, type JsonPath, listOf, matchesType } from "@sprag/core";
import { blueprintOf } from "@sprag/effects";
import { canMatch } from "@sprag/kernel";
import { nodesOf } from "../cel/expression.js";
import type { AnyEffect } from "../toolbox/toolbox.js";
import { paramsOf } from "./effects.js";
import { isNeverTrue } from "./never.js";
import type { PolicyFile } from "./policy-file.js";
import type { Flaw } from "./source.js";

type Selecting = { readonly effect: string | string[] };

/** What is known of an effect: all of a declared one, a member of `mcp.*`, or nothing of one in code. */
type Known = AnyEffect | "open" | "code";

const STRENGTH = { allow: 0, ask: 1, deny: 2 };

/** What is valid, and cannot do what it seems to. */
export function warningsOf(file: PolicyFile): Flaw[] {
  const { data } = file;
  return [
    ...(["rules", "limits", "breakers", "steps"] as const).flatMap((section) =>
      (data[section] ?? []).flatMap((entry, index) => [
        ...unreached(file, [section, index], entry, "action" in entry && entry.action === "deny"),
        ...Object.keys(entry).flatMap((key) =>
          unreadable(file, [section, index, key], selected(file, entry)),
        ),
      ]),
    ),
    ...idleRules(file),
    ...unconfirmedSteps(file),
  ];
}

/** The effects that a hook cannot read back, since it has no way to call a tool. */
export function notesOf({ data: { effects = {} } }: PolicyFile): Flaw[] {
  return Object.entries(effects).flatMap(([type, spec]) => {
    if (spec === "code" || !spec.read) return [];
    const message = `calls the tool ${spec.read.tool}, which the proxy can do and a hook cannot. sprag hook cannot read ${type} back, so it blocks that effect.`;
    return [{ path: ["effects", type, "read"], message }];
  });
}

function selected({ declared, inCode }: PolicyFile, { effect }: Selecting): Known[] {
  const patterns = listOf(effect);
  const own = [...declared.map(({ type }) => type), ...inCode];
  const matches = (type: string) => patterns.some((pattern) => matchesType(pattern, type));
  return [
    ...declared.filter(({ type }) => matches(type)),
    ...[...inCode, ...BUILT_IN].filter(matches).map(() => "code" as const),
    ...patterns
      .filter((pattern) => !own.includes(pattern) && canMatch(pattern, ["mcp.*"]))
      .map(() => "open" as const),
  ];
}

function unreached(
  { pass, mappings }: PolicyFile,
  path: JsonPath,
  entry: Selecting,
  denies: boolean,
): Flaw[] {
  return listOf(entry.effect).flatMap((type) => {
    const flaw = (why: string) => [{ path: [...path, "effect"], message: `can never match ${type}: ${why}` }];
    if (!type.startsWith("mcp.")) return [];
    const tool = type.slice("mcp.".length);
    const mapped = mappings.get(tool)?.type;
    if ([...mappings.values()].some((mapping) => mapping.type === type)) return [];
    if (mapped) return flaw(`that tool is mapped to ${mapped}.`);
    return !denies && pass.includes(tool) ? flaw("only deny rules apply to a tool in pass.") : [];
  });
}

function unreadable({ compiler }: PolicyFile, path: JsonPath, effects: readonly Known[]): Flaw[] {
  const expression = compiler.expressionAt(path);
  if (!expression || effects.includes("code")) return [];

  const flaws: Flaw[] = [];
  if (expression.reads.has("before") && !effects.some((effect) => blueprintOf(effect)?.read))
    flaws.push({ path, message: "reads before, which is always null: its effects have no read." });
  if (expression.reads.has("target") && !effects.some((effect) => blueprintOf(effect)?.target))
    flaws.push({ path, message: "reads target, which is always empty: its effects have none." });
  const listed = effects.map((effect) => (typeof effect === "string" ? undefined : paramsOf(effect)));
  if (listed.includes(undefined)) return flaws;

  const params = listed.flatMap((names) => [...(names?.keys() ?? [])]);
  for (const node of nodesOf(expression.ast)) {
    if (node.op !== "." && node.op !== ".?") continue;
    const [parent, name] = node.args;
    if (parent.op !== "id" || parent.args !== "params" || params.includes(name)) continue;
    const message = `can never match: its effects have no param "${name}".${didYouMean(name, params)}`;
    flaws.push({ path, at: node.start, message });
  }
  return flaws;
}

function idleRules({ data: { rules = [] }, compiler }: PolicyFile): Flaw[] {
  // By pattern, with every glob under "*", so that no rule is compared with all the others.
  const unconditional = new Map<string, typeof rules>();
  for (const rule of rules.filter(({ when }) => when === undefined)) {
    for (const key of listOf(rule.effect).map((pattern) => (pattern.includes("*") ? "*" : pattern)))
      unconditional.set(key, [...(unconditional.get(key) ?? []), rule]);
  }
  return rules.flatMap((rule, index): Flaw[] => {
    const path = ["rules", index];
    const when = compiler.expressionAt([...path, "when"]);
    if (when && isNeverTrue(when))
      return [{ path: [...path, "when"], message: "can never match: no input makes it true." }];
    const rivals = [listOf(rule.effect)[0] ?? "*", "*"].flatMap((key) => unconditional.get(key) ?? []);
    const stronger = rivals.find(
      ({ action, effect }) =>
        STRENGTH[action] > STRENGTH[rule.action] &&
        listOf(rule.effect).every((own) => listOf(effect).some((pattern) => matchesType(pattern, own))),
    );
    if (!stronger) return [];
    const message = `can never decide: the rule "${stronger.name}" always matches too, and ${stronger.action} beats ${rule.action}.`;
    return [{ path, message }];
  });
}

function unconfirmedSteps(file: PolicyFile): Flaw[] {
  return (file.data.steps ?? []).flatMap((step, index) => {
    const verifiable = selected(file, step).some(
      (effect) => effect === "code" || blueprintOf(effect)?.expect || blueprintOf(effect)?.check,
    );
    if (!step.establishes?.length || step.trustReply || verifiable) return [];
    const message =
      "can never happen: its effect cannot be verified. Give it a read and an expect, or set trustReply.";
    return [{ path: ["steps", index, "establishes"], message }];
  });
}
