import { type Entry, missingState } from "./entries.js";
import { guardOf, makersOf, type RunbookStep, type Workflow } from "./workflows.js";

const MEMORY_MS = 30 * 86_400_000;

/** One trace's block of one step for one state, and whether the step has run since. */
interface Stumble {
  readonly trace: string;
  readonly step: RunbookStep;
  readonly state: string;
  recovered: boolean;
}

/** What `read_lessons` gives: where the last 30 days' traces were blocked, and how many recovered. */
export async function readLessons(
  workflows: readonly Workflow[],
  entries: AsyncIterable<Entry>,
  now: number,
): Promise<Record<string, unknown>> {
  const seen = new Map(workflows.map((workflow) => [workflow, new Map<string, Stumble[]>()]));
  for await (const { workflow, step, trace, at, refusal, attemptId } of entries) {
    const traces = seen.get(workflow);
    if (!traces || at < now - MEMORY_MS) continue;
    const stumbles = traces.get(trace) ?? [];
    traces.set(trace, stumbles);
    const state = missingState(refusal);
    // A block for what the runbook no longer requires teaches nothing.
    if (
      state &&
      step.requires.includes(state) &&
      !stumbles.some((one) => one.step === step && one.state === state)
    )
      stumbles.push({ trace, step, state, recovered: false });
    if (attemptId) for (const one of stumbles) one.recovered ||= one.step === step;
  }
  const all = [...seen].map(([workflow, traces]) => ({
    workflow,
    runs: traces.size,
    stumbles: [...traces.values()].flat(),
  }));
  return {
    lessons: all
      .flatMap(({ workflow, stumbles }) => lessonsOf(workflow, stumbles))
      .sort((a, b) => b.runs - a.runs),
    stats: all.map(({ workflow, runs, stumbles }) => ({
      workflow: workflow.name,
      runs,
      rules: rulesOf(workflow, stumbles),
    })),
  };
}

function lessonsOf(workflow: Workflow, stumbles: readonly Stumble[]): { readonly runs: number }[] {
  return workflow.steps.flatMap((step) =>
    step.requires.flatMap((state) => {
      const runs = stumbles.filter((one) => one.step === step && one.state === state).length;
      if (runs === 0) return [];
      const [makers, order] = [makersOf(workflow, state).map(({ id }) => id), orderFor(workflow, state)];
      const missing_state = workflow.local(state);
      const lesson = {
        workflow: workflow.name,
        step: step.id,
        blocked_by: guardOf(workflow, step, state),
        missing_state,
        runs,
        ...(order && { run_first: order }),
        established_by_steps: makers,
        text: `${step.id} needs ${missing_state}. First run ${order?.join(", then ") ?? makers.join(" or ")}.`,
      };
      return [lesson];
    }),
  );
}

/** Every step that leads to a state, in order. There is none where two steps establish one state on the way. */
function orderFor(workflow: Workflow, goal: string): string[] | undefined {
  const [order, visited] = [new Set<string>(), new Set<string>()];
  function reach(state: string): boolean {
    if (visited.has(state)) return true;
    visited.add(state);
    const [maker, ...others] = makersOf(workflow, state);
    if (!maker || others.length > 0 || !maker.requires.every(reach)) return false;
    order.add(maker.id);
    return true;
  }
  return reach(goal) ? [...order] : undefined;
}

function rulesOf(workflow: Workflow, stumbles: readonly Stumble[]): object[] {
  const guard = ({ step, state }: Stumble) => guardOf(workflow, step, state);
  const traces = (some: readonly Stumble[]) => new Set(some.map(({ trace }) => trace)).size;
  return [...new Set(stumbles.map(guard))].map((blocked_by) => {
    const own = stumbles.filter((one) => guard(one) === blocked_by);
    const stuck = traces(own.filter(({ recovered }) => !recovered));
    return { blocked_by, blocked_runs: traces(own), recovered_runs: traces(own) - stuck };
  });
}
