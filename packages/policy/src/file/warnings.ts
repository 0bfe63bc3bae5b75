import { didYouMean, type JsonPath, listOf, matchesType } from "@sprag/core";
import { blueprintOf } from "@sprag/effects";
import { nodesOf } from "../cel/expression.js";
import { approverWarnings } from "./approvers.js";
import type { PolicyFile } from "./compiled.js";
import { paramsOf } from "./effects.js";
import { isNeverTrue, pathOf } from "./never.js";
import { unguardedParams } from "./optional-params.js";
import { STRENGTH } from "./remapping.js";
import { type Known, type Selecting, selected } from "./selection.js";
import type { Flaw } from "./source.js";
import { sourceWarnings } from "./source-warnings.js";

/** What is valid, and cannot do what it seems to. */
export function warningsOf(file: PolicyFile): Flaw[] {
  const { data } = file;
  return [
    ...(["rules", "limits", "breakers", "steps"] as const).flatMap((section) =>
      (data[section] ?? []).flatMap((entry, index) => [
        ...unreached(file, [section, index], entry),
        ...missedReads(file, [section, index], entry),
        ...Object.keys(entry).flatMap((key) =>
          unreadable(file, [section, index, key], selected(file, entry)),
        ),
      ]),
    ),
    ...Object.keys(data.effects ?? {}).flatMap((type) =>
      unreadable(file, ["effects", type, "describe"], selected(file, { effect: type })),
    ),
    ...idleRules(file),
    ...approverWarnings(file),
    ...unsaidMessages(file),
    ...unconfirmedSteps(file),
    ...(data.origins ?? []).flatMap((entry, index) => unreached(file, ["origins", index], entry)),
    ...sourceWarnings(file),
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

function unreached({ mappings }: PolicyFile, path: JsonPath, entry: Selecting): Flaw[] {
  return listOf(entry.effect).flatMap((type) => {
    const mapped = type.startsWith("mcp.") && mappings.get(type.slice("mcp.".length))?.type;
    if (!mapped || [...mappings.values()].some((mapping) => mapping.type === type)) return [];
    return [
      { path: [...path, "effect"], message: `can never match ${type}: that tool is mapped to ${mapped}.` },
    ];
  });
}

/** A glob in a rule or a breaker is left alone, since `file.*` is the usual way to name the changes there. */
function missedReads(
  { pass, mappings }: PolicyFile,
  path: JsonPath,
  entry: Selecting & { action?: string },
): Flaw[] {
  if (entry.action === "deny") return [];
  const countsEveryCall = path[0] === "limits" || path[0] === "steps";
  const patterns = listOf(entry.effect).filter((pattern) => countsEveryCall || !pattern.includes("*"));
  const missed = pass.filter((tool) => {
    const type = mappings.get(tool)?.type;
    // To allow a mapped read that passes anyway misleads nobody.
    if (type !== undefined && entry.action === "allow") return false;
    return patterns.some((pattern) => matchesType(pattern, type ?? `mcp.${tool}`));
  });
  if (missed.length === 0) return [];
  const tools =
    missed.length > 3 ? `${missed.slice(0, 3).join(", ")} and ${missed.length - 3} more` : missed.join(", ");
  const message = `misses the calls of ${tools}: only deny rules apply to a tool in pass. Take it out of pass, map a preset's tool in tools, or name only the other effects.`;
  return [{ path: [...path, "effect"], message }];
}

function unreadable({ compiler }: PolicyFile, path: JsonPath, effects: readonly Known[]): Flaw[] {
  const expression = compiler.expressionAt(path);
  if (!expression || effects.includes("code")) return [];

  const flaws: Flaw[] = [];
  if (expression.reads.has("before") && !effects.some((effect) => blueprintOf(effect)?.read))
    flaws.push({ path, message: "reads before, which is always null: its effects have no read." });
  if (expression.reads.has("target") && !effects.some((effect) => blueprintOf(effect)?.target))
    flaws.push({ path, message: "reads target, which is always empty: its effects have none." });
  for (const node of unguardedParams(expression, effects, path.at(-1) === "when")) {
    const param = pathOf(node);
    const message = `reads ${param}, which a call may leave out, and that call is then blocked. Test has(${param}) first.`;
    flaws.push({ path, at: node.start, message });
  }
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

function unsaidMessages({ data: { steps = [] }, policy }: PolicyFile): Flaw[] {
  return steps.flatMap(({ message }, index) => {
    const { requires = [], consumes = [] } = policy.steps?.[index] ?? {};
    if (message === undefined || requires.length + consumes.length > 0) return [];
    return [{ path: ["steps", index, "message"], message: "is never shown: the step needs no state." }];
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
