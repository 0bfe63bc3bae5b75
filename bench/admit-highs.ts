import type {
  AdmitInput,
  Amounts,
  Obligation,
  ObligationOption,
} from "../packages/kernel/src/admit/index.js";

/** The generator's service ranges are 3 to 6, so each loss is a whole number of sixtieths. */
export const LOSS_UNITS = 60;
const MINUTE_MS = 60_000;

export interface Answer {
  /** The least loss in sixtieths, or null if no plan was found. */
  loss: number | null;
  proved: boolean;
  ms: number;
}

interface Variable {
  name: string;
  obligation: Obligation;
  option: ObligationOption;
}

interface Job {
  obligation: Obligation;
  start: number;
  end: number;
}

/**
 * Asks HiGHS for the least loss only: no ties, runners-up or additions. Only its `solve` calls are timed.
 * There are too many intervals to list, so each round adds the one that the last answer overloads most.
 */
export async function solveWithHighs(input: AdmitInput, limitMs: number): Promise<Answer> {
  // Loaded here, so that it adds nothing to the memory of a run of `admit`.
  const highs = await (await import("highs")).default();
  const all = [...input.obligations, ...(input.proposal ? [input.proposal] : [])];
  const variables = all
    .filter(({ criticality }) => criticality !== "protected")
    .flatMap((obligation, owner) =>
      (obligation.options ?? []).map((option, at) => ({ name: `x${owner}_${at}`, obligation, option })),
    );
  const rows = [...resourceRows(input, all, variables), ...oneOptionRows(variables)];
  const timed = Object.keys(input.resources).find((name) => input.resources[name]?.timed);

  for (let ms = 0; ms < limitMs; ) {
    const model = [
      `Minimize\n${sum(variables, lossOf)}`,
      `Subject To\n${rows.join("\n")}`,
      `Binary\n${variables.map(({ name }) => name).join("\n")}`,
      "End",
    ].join("\n");
    const startedMs = performance.now();
    const solution = highs.solve(model, { mip_rel_gap: 0, time_limit: (limitMs - ms) / 1000 });
    ms += performance.now() - startedMs;
    if (solution.Status === "Infeasible") return { loss: null, proved: true, ms };
    if (solution.Status !== "Optimal") return { loss: null, proved: false, ms };

    const chosen = variables.filter(({ name }) => (solution.Columns[name]?.Primal ?? 0) > 0.5);
    const row = timed && worstIntervalRow(timed, all, variables, chosen);
    if (!row)
      return { loss: chosen.reduce((total, variable) => total + lossOf(variable), 0), proved: true, ms };
    rows.push(row);
  }
  return { loss: null, proved: false, ms: limitMs };
}

function lossOf({ obligation: { criticality, service, floor }, option }: Variable): number {
  const above = (level: Amounts): number => (service.quantity ?? 0) - (level.quantity ?? 0);
  return ((criticality === "important" ? 10 : 1) * LOSS_UNITS * above(option.service)) / above(floor);
}

function freed({ obligation, option }: Variable, resource: string): number {
  return (obligation.demand[resource] ?? 0) - (option.demand[resource] ?? 0);
}

function sum(variables: Variable[], coefficient: (variable: Variable) => number): string {
  return variables
    .map(
      (variable) =>
        `${coefficient(variable) < 0 ? "-" : "+"} ${Math.abs(coefficient(variable))} ${variable.name}`,
    )
    .join("\n");
}

function resourceRows(
  { resources, proposal }: AdmitInput,
  all: Obligation[],
  variables: Variable[],
): string[] {
  return Object.entries(resources).map(([name, { capacity, reserve = 0, decisions }]) => {
    const perDecision = decisions ? 1 : 0;
    const used = all.reduce((total, { demand }) => total + (demand[name] ?? 0), proposal ? perDecision : 0);
    return `${sum(variables, (variable) => freed(variable, name) - perDecision)} >= ${used + reserve - capacity}`;
  });
}

function oneOptionRows(variables: Variable[]): string[] {
  const byOwner = new Map<Obligation, Variable[]>();
  for (const variable of variables) {
    byOwner.set(variable.obligation, [...(byOwner.get(variable.obligation) ?? []), variable]);
  }
  return [...byOwner.values()]
    .filter(({ length }) => length > 1)
    .map((group) => `${sum(group, () => 1)} <= 1`);
}

/** Tries every interval. The generator's options never move a window. */
function worstIntervalRow(resource: string, all: Obligation[], variables: Variable[], chosen: Variable[]) {
  const jobs = all
    .flatMap((obligation): Job[] => {
      const { window } = obligation;
      if (!window) return [];
      return [
        { obligation, start: Date.parse(window.start) / MINUTE_MS, end: Date.parse(window.end) / MINUTE_MS },
      ];
    })
    .sort((a, b) => a.end - b.end);
  const options = new Map(chosen.map(({ obligation, option }) => [obligation, option]));
  const loads = jobs.map(({ obligation, start, end }) => ({
    start,
    end,
    minutes: (options.get(obligation) ?? obligation).demand[resource] ?? 0,
  }));

  let worst = { over: 0, from: 0, to: 0 };
  for (const { start: from } of loads) {
    let work = 0;
    for (const { start, end, minutes } of loads) {
      if (start < from) continue;
      work += minutes;
      if (work - (end - from) > worst.over) worst = { over: work - (end - from), from, to: end };
    }
  }
  if (worst.over === 0) return undefined;

  const { from, to } = worst;
  const inside = new Set(
    jobs.filter(({ start, end }) => start >= from && end <= to).map((job) => job.obligation),
  );
  const work = [...inside].reduce((total, { demand }) => total + (demand[resource] ?? 0), 0);
  const terms = variables.filter((variable, at) => at === 0 || inside.has(variable.obligation));
  const gain = (variable: Variable): number =>
    inside.has(variable.obligation) ? freed(variable, resource) : 0;
  return `${sum(terms, gain)} >= ${work - (to - from)}`;
}
