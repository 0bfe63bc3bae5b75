import { type JsonPath, listOf, matchesType } from "@sprag/core";
import { blueprintOf } from "@sprag/effects";
import { type Action, toolPatternsOf } from "@sprag/kernel";
import { namesOwners } from "./approvers.js";
import { layersOf, type PolicyFile } from "./compiled.js";
import type { Flaw } from "./source.js";

export const STRENGTH: Readonly<Record<Action, number>> = { allow: 0, ask: 1, deny: 2 };

/** One of a baseline's rules, limits, breakers or steps. */
interface Entry {
  readonly label: string;
  readonly patterns: readonly string[];
  /** A call that leaves it may be treated more loosely. */
  readonly restricts: boolean;
  /** A call that comes under it may be treated more loosely, or may loosen it for others. */
  readonly permits: boolean;
  /** It does the same whichever effect a tool's call becomes. */
  readonly isBlind: boolean;
}

/** A mapping on top of a baseline: where it is written, its key, and its effect's type. */
export type Remapping = readonly [path: JsonPath, key: string, type: string];

/**
 * A mapping makes a tool another effect than the `mcp.<tool>` that the baseline judges. It is accepted only where
 * that takes the tool out from under nothing, and brings it under nothing that lets calls through.
 */
export function remappingFlaws(mappings: readonly Remapping[], baseline: PolicyFile): Flaw[] {
  const entries = entriesOf(baseline);
  const taken = [...baseline.pass.filter((key) => !key.startsWith("!")), ...baseline.mappings.keys()];
  return mappings.flatMap(([path, key, type]) => {
    const flaw = (how: string) => ({
      path,
      message: `would loosen the baseline: ${how} Map it in the baseline.`,
    });
    const rival = taken.find((other) => keysOverlap(key, other));
    if (rival !== undefined) return flaw(`it passes or maps ${rival} itself.`);
    const blueprint = Object(blueprintOf(baseline.declared.find((effect) => effect.type === type)));
    const option = ["repeatable", "idempotent", "actual"].find((name) => blueprint[name]);
    if (option) return flaw(`${type} has ${option}, which it does not give to ${key}.`);

    const unmapped = toolPatternsOf(key).map(({ tool }) => `mcp.${tool}`);
    for (const { label, patterns, restricts, permits, isBlind } of entries) {
      const selects = (one: string) => patterns.some((pattern) => matchesType(pattern, one));
      if (isBlind && selects(type) && unmapped.every(selects)) continue;
      if (restricts && unmapped.some((one) => patterns.some((pattern) => globsOverlap(pattern, one))))
        return flaw(`${label} would no longer judge ${key} as it does now.`);
      if (permits && selects(type)) return flaw(`${label} would then apply to ${key}.`);
    }
    return [];
  });
}

function entriesOf(baseline: PolicyFile): Entry[] {
  const fallback = STRENGTH[baseline.policy.default ?? "ask"];
  return layersOf(baseline).flatMap(({ data, compiler }) =>
    (["rules", "origins", "limits", "breakers", "steps"] as const).flatMap((section) =>
      (data[section] ?? []).map((entry, index): Entry => {
        const { action, per, expires, establishes = [], consumes = [] } = Object(entry);
        const reads = Object.keys(entry).flatMap((key) => [
          ...(compiler.expressionAt([section, index, key])?.reads ?? []),
        ]);
        const permits =
          section === "rules"
            ? STRENGTH[action as Action] < fallback || namesOwners(entry) || expires !== undefined
            : section === "breakers" || establishes.length + consumes.length > 0;
        return {
          label: `its ${section.slice(0, -1)} "${entry.name ?? entry.effect}"`,
          patterns: listOf(entry.effect),
          restricts: action !== "allow",
          permits,
          isBlind:
            section !== "steps" &&
            section !== "origins" &&
            ![per, ...reads].some((name) => OF_THE_EFFECT.includes(name)),
        };
      }),
    ),
  );
}

const OF_THE_EFFECT = ["params", "before", "target"];

function keysOverlap(left: string, right: string): boolean {
  return toolPatternsOf(left).some((one) =>
    toolPatternsOf(right).some(
      (other) => globsOverlap(one.tool, other.tool) && globsOverlap(one.server ?? "*", other.server ?? "*"),
    ),
  );
}

/** Whether any name matches both. Two globs share one unless their starts or their ends disagree. */
function globsOverlap(left: string, right: string): boolean {
  if (!left.includes("*") || !right.includes("*"))
    return matchesType(left, right) || matchesType(right, left);
  const [head, otherHead] = [left, right].map((glob) => glob.slice(0, glob.indexOf("*"))) as [string, string];
  const [tail, otherTail] = [left, right].map((glob) => glob.slice(glob.lastIndexOf("*") + 1)) as [
    string,
    string,
  ];
  return (
    (head.startsWith(otherHead) || otherHead.startsWith(head)) &&
    (tail.endsWith(otherTail) || otherTail.endsWith(tail))
  );
}
