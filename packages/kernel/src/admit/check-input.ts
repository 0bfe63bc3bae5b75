import { checkObligationAt } from "./check-obligation.js";
import { checkResources } from "./check-resources.js";
import { checkAmount, checkArray, checkKeys, checkName, checkObject, refuse, show } from "./fields.js";
import type { AdmitInput, Obligation, Resources } from "./types.js";

export const MAX_OBLIGATIONS = 100_000;

/** Timed demand is added to dates in ms, and that sum too must be a safe integer. */
const MAX_TIMED_MINUTES = 100_000_000_000;
const INPUT_KEYS = ["resources", "obligations", "proposal", "exclude", "budget"];
const CHANGE_KEYS = ["obligation", "option"];

const portfolio = (): string => "The portfolio";

export function checkInput(input: unknown): asserts input is AdmitInput {
  checkObject(portfolio, "the input", input);
  checkKeys(portfolio, input, INPUT_KEYS);
  const { resources, obligations, proposal, exclude, budget } = input;
  checkResources(resources);
  checkArray(portfolio, "obligations", obligations);
  if (obligations.length > MAX_OBLIGATIONS) {
    refuse(
      portfolio,
      `obligations has ${obligations.length} entries, and the most is 100,000. Finish or cancel some, or split the portfolio.`,
    );
  }

  const names = Object.keys(resources);
  const byId = new Map<string, Obligation>();
  const add = (obligation: unknown, place: () => string): void => {
    checkObligationAt(place, obligation, names);
    if (byId.has(obligation.id)) {
      refuse(() => `Obligation ${show(obligation.id)}`, "id is used twice. Give each obligation its own id.");
    }
    byId.set(obligation.id, obligation);
  };
  for (const obligation of obligations) add(obligation, () => `obligations[${byId.size}]`);
  if (proposal !== undefined) add(proposal, () => "The proposal");

  checkTotals(resources, [...byId.values()]);
  if (exclude !== undefined) checkExclude(exclude);
  if (budget !== undefined) checkAmount(portfolio, "budget", budget);
}

/** Every sum that any choice of options can give must be exact in a double. */
function checkTotals(resources: Resources, obligations: readonly Obligation[]): void {
  const sums = Object.entries(resources).map(([name, { reserve = 0, decisions, timed }]) => ({
    name,
    total: timed ? 0 : reserve + (decisions ? obligations.length + 1 : 0),
    limit: timed ? Math.min(MAX_TIMED_MINUTES, Number.MAX_SAFE_INTEGER - reserve) : Number.MAX_SAFE_INTEGER,
  }));
  let totalCost = 0;
  for (const { id, demand, options = [] } of obligations) {
    for (const sum of sums) {
      let largest = demand[sum.name] ?? 0;
      for (const option of options) largest = Math.max(largest, option.demand[sum.name] ?? 0);
      sum.total += largest;
      if (sum.total > sum.limit) refuseTotal(id, `demand.${sum.name}`, sum.limit);
    }
    let largestCost = 0;
    for (const { cost = 0 } of options) largestCost = Math.max(largestCost, cost);
    totalCost += largestCost;
    if (totalCost > Number.MAX_SAFE_INTEGER) refuseTotal(id, "an option's cost", Number.MAX_SAFE_INTEGER);
  }
}

function refuseTotal(id: string, field: string, limit: number): never {
  refuse(
    () => `Obligation ${show(id)}`,
    `${field} takes the portfolio's total above ${limit}, where sums are no longer exact. Use smaller amounts.`,
  );
}

function checkExclude(exclude: unknown): void {
  checkArray(portfolio, "exclude", exclude);
  for (const [setIndex, changes] of exclude.entries()) {
    checkArray(portfolio, `exclude[${setIndex}]`, changes);
    if (changes.length === 0) {
      refuse(portfolio, `exclude[${setIndex}] is empty, which would rule out every plan. Remove it.`);
    }
    for (const [index, change] of changes.entries()) {
      const subject = () => `exclude[${setIndex}][${index}]`;
      checkObject(subject, "its value", change);
      checkKeys(subject, change, CHANGE_KEYS);
      checkName(subject, "obligation", change.obligation);
      checkName(subject, "option", change.option);
    }
  }
}
