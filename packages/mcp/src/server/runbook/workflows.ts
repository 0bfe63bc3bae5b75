import { type Effect, SpragError } from "@sprag/core";
import { type CompiledPolicy, compilePolicy, patternsOf, type Step } from "@sprag/kernel";
import { type LoadedFile, layersOf, type SafetyRule } from "@sprag/policy";

/** One step. `name` and the states are the policy's own, and `id` is what an agent calls it. */
export interface RunbookStep {
  readonly workflow: string;
  readonly id: string;
  readonly name: string;
  readonly effect: Effect;
  readonly requires: readonly string[];
  /** What it requires by itself, and not through a safety rule. */
  readonly preconditions: readonly string[];
  readonly establishes: readonly string[];
}

export interface Workflow {
  readonly name: string;
  readonly steps: readonly RunbookStep[];
  readonly safety: readonly SafetyRule[];
  /** A state's name without the prefix that keeps it apart from another workflow's. */
  local(state: string): string;
}

export interface Runbook {
  readonly workflows: readonly Workflow[];
  readonly retryLimit: number;
}

const refuse = (problem: string) =>
  new SpragError("invalid_policy", `This policy cannot be served. ${problem}`);

/**
 * A policy's steps, by workflow. Each step's effect is `<workflow>.<id>`.
 *
 * @throws SpragError `invalid_policy` for a step that cannot be carried out by recording it.
 */
export function runbookOf(loaded: LoadedFile): Runbook {
  const types = loaded.effects.map(({ type }) => type);
  const compiled = compilePolicy(loaded.policy, types);
  const written = layersOf(loaded.file).flatMap(({ data }) => data.steps ?? []);
  const safety = layersOf(loaded.file).flatMap(({ data }) => data.safety ?? []);
  const all = compiled.steps.map((step, index) => stepOf(loaded, step, written[index]));
  if (all.length === 0) throw refuse("It has no steps. Add some, or make it with sprag import joltrin.");
  const twice = all.find(({ effect }) => compiled.for(effect.type).steps.length > 1);
  if (twice) throw refuse(`Several steps have the effect ${twice.effect.type}. Make them one.`);

  const workflows = [...new Set(all.map(({ workflow }) => workflow))].map((name): Workflow => {
    const steps = all.filter(({ workflow }) => workflow === name);
    return {
      name,
      steps,
      safety: safety.filter(({ forbidden }) => steps.some((step) => step.establishes.includes(forbidden))),
      local: (state) => (state.startsWith(`${name}.`) ? state.slice(name.length + 1) : state),
    };
  });
  return { workflows, retryLimit: compiled.retryLimit };
}

function stepOf(loaded: LoadedFile, step: CompiledPolicy["steps"][number], written?: Step): RunbookStep {
  const { name, requires = [], consumes = [], establishes = [] } = step;
  const [type = "*", ...more] = patternsOf(step.effect);
  // A name says where the workflow ends, should either have a dot of its own.
  const dot = type.endsWith(`.${name}`) ? type.length - name.length - 1 : type.indexOf(".");
  const effect = type.includes("*") || more.length > 0 || dot < 1 ? undefined : loaded.effect(type)({});
  if (!effect || effect.fingerprint === undefined)
    throw refuse(`The step "${name}" must name one effect, <workflow>.<id>, which needs no params.`);
  if (establishes.length > 0 && !step.trustReply)
    throw refuse(`The step "${name}" is only recorded here, so it needs trustReply to establish a state.`);
  return {
    workflow: type.slice(0, dot),
    id: type.slice(dot + 1),
    name,
    effect,
    requires: [...new Set([...requires, ...consumes])],
    preconditions: [...new Set([...(written?.requires ?? []), ...consumes])],
    establishes,
  };
}

/** The safety rule that makes a step need a state, or `"precondition"` if the step needs it by itself. */
export function guardOf({ safety }: Workflow, step: RunbookStep, state: string): string {
  if (step.preconditions.includes(state)) return PRECONDITION;
  const rule = safety.find(
    ({ forbidden, requires }) => requires === state && step.establishes.includes(forbidden),
  );
  return rule?.name ?? PRECONDITION;
}

export const PRECONDITION = "precondition";

export function makersOf({ steps }: Workflow, state: string): RunbookStep[] {
  return steps.filter(({ establishes }) => establishes.includes(state));
}

/** What `read_sop` gives. */
export function describeWorkflow({ steps, safety, local }: Workflow): Record<string, unknown> {
  const described = steps.map(({ id, preconditions, establishes }) => [
    id,
    { requires: preconditions.map(local), establishes: establishes.map(local) },
  ]);
  return {
    steps: Object.fromEntries(described),
    safety: safety.map(({ name, forbidden, requires }) => ({
      name,
      forbidden: local(forbidden),
      requires: local(requires),
    })),
  };
}
