import { z } from "zod";
import type { FileData } from "../file/schema.js";
import { parseShape } from "../file/shape.js";
import { type Flaw, readSource, refusingMistakes } from "../file/source.js";
import { type Imported, imported } from "./imported.js";

const name = z.string().min(1);
const toolName = z
  .string()
  .regex(/^[^\s,*]+$/, 'becomes part of an effect\'s type, so it must have no space, comma or "*".');
const states = z.array(name).default([]);

const workflow = z.strictObject({
  steps: z.array(z.strictObject({ id: toolName, requires: states, establishes: states })).min(1),
  safety: z.array(z.strictObject({ name, forbidden: name, requires: name })).default([]),
  reachability: z.array(z.strictObject({ name, target: name })).default([]),
});

const runbookFile = z.strictObject({
  workflows: z.record(toolName, workflow).refine((all) => Object.keys(all).length > 0, "must not be empty."),
});

type Workflow = z.infer<typeof workflow>;
type Workflows = readonly (readonly [title: string, workflow: Workflow])[];

/**
 * Joltrin's runbooks as a Sprag policy in which each step is an effect, and the tool of its id is mapped to it.
 *
 * @throws SpragError `invalid_policy`, with the line and column of each mistake.
 */
export function importJoltrin(path: string): Promise<Imported> {
  return refusingMistakes(async () => {
    const source = await readSource(path);
    const { value, flaws } = parseShape(runbookFile, source.data);
    if (!value) throw source.mistakes(flaws);
    const workflows = Object.entries(value.workflows);
    const unsound = workflows.flatMap(([title, given]) => flawsOf(title, given));
    if (unsound.length > 0) throw source.mistakes(unsound);

    const notes = [
      "A trace is a mission. Each step is the effect <workflow>.<id>, and any other effect is denied.",
      "A step counts on its tool's word (trustReply). Give its effect a read and an expect to have it verified.",
      "Running a step again clears the states that were derived from it, which Joltrin keeps.",
      ...workflows.flatMap(([, { reachability }]) =>
        reachability.map(
          (rule) =>
            `The reachability rule "${rule.name}" is not carried over: Joltrin checks it only at load.`,
        ),
      ),
    ];
    return imported(source, "Joltrin", policyOf(workflows, notes), notes);
  });
}

function policyOf(workflows: Workflows, notes: string[]): FileData {
  const stepName = qualifier(workflows, ({ steps }) => steps.map(({ id }) => id), notes);
  const stateName = qualifier(workflows, statesOf, notes);
  const steps = workflows.flatMap(([title, given]) => {
    const named = (list: readonly string[]) =>
      list.length > 0 ? list.map((state) => stateName(title, state)) : undefined;
    return given.steps.map(({ id, requires, establishes }) => ({
      name: stepName(title, id),
      effect: `${title}.${id}`,
      requires: named(requires),
      establishes: named(establishes),
      trustReply: true,
    }));
  });
  const safety = workflows.flatMap(([title, given]) =>
    given.safety.map((rule) => ({
      name: rule.name,
      forbidden: stateName(title, rule.forbidden),
      requires: stateName(title, rule.requires),
    })),
  );
  return {
    default: "deny",
    effects: Object.fromEntries(steps.map(({ effect }) => [effect, { onRepeat: "run" }])),
    tools: Object.fromEntries(steps.map((step) => [step.name, { effect: step.effect }])),
    rules: [{ name: "runbook-steps", effect: steps.map(({ effect }) => effect), action: "allow" }],
    states: Object.fromEntries(
      steps.flatMap((step) => step.establishes ?? []).map((state) => [state, { per: "mission" }]),
    ),
    steps,
    safety: safety.length > 0 ? safety : undefined,
  };
}

function statesOf({ steps }: Workflow): string[] {
  return steps.flatMap(({ establishes }) => establishes);
}

/** Puts a workflow's title before each name that another workflow has too, so that neither unlocks the other. */
function qualifier(
  workflows: Workflows,
  namesOf: (workflow: Workflow) => readonly string[],
  notes: string[],
): (title: string, name: string) => string {
  const uses = new Map<string, number>();
  for (const [, given] of workflows)
    for (const used of new Set(namesOf(given))) uses.set(used, (uses.get(used) ?? 0) + 1);
  for (const [shared, count] of uses)
    if (count > 1)
      notes.push(`Several workflows have "${shared}", so each now has its own: <workflow>.${shared}.`);
  return (title, used) => (uses.get(used) === 1 ? used : `${title}.${used}`);
}

/** What Joltrin refuses at load, at its place in Joltrin's file. */
function flawsOf(title: string, given: Workflow): Flaw[] {
  const established = new Set(statesOf(given));
  const at = (...path: (string | number)[]) => ["workflows", title, ...path];
  const orphan = (state: string, path: Flaw["path"]): Flaw[] =>
    established.has(state) ? [] : [{ path, message: `names "${state}", which no step establishes.` }];
  const repeats = (names: readonly string[], section: string, key: string): Flaw[] =>
    names.flatMap((repeated, index) =>
      names.indexOf(repeated) < index
        ? [{ path: at(section, index, key), message: `repeats "${repeated}".` }]
        : [],
    );
  return [
    ...repeats(
      given.steps.map(({ id }) => id),
      "steps",
      "id",
    ),
    ...repeats(
      given.safety.map((rule) => rule.name),
      "safety",
      "name",
    ),
    ...given.steps.flatMap(({ requires }, index) =>
      requires.flatMap((state, place) => orphan(state, at("steps", index, "requires", place))),
    ),
    ...given.safety.flatMap((rule, index) =>
      (["forbidden", "requires"] as const).flatMap((key) => orphan(rule[key], at("safety", index, key))),
    ),
    ...given.reachability.flatMap(({ target }, index) => orphan(target, at("reachability", index, "target"))),
  ];
}
