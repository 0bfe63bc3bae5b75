import { show } from "./fields.js";
import type { Overload } from "./timeline.js";
import type { CapacityReason, SearchReason } from "./types.js";

export function overCapacity(resource: string, over: number): CapacityReason {
  return { code: "capacity", message: `Resource ${show(resource)} is over by ${over}.`, resource, over };
}

export function overWindow({ resource, startMs, endMs, over }: Overload): CapacityReason {
  const window = { start: new Date(startMs).toISOString(), end: new Date(endMs).toISOString() };
  const minutes = over === 1 ? "1 minute" : `${over} minutes`;
  const message = `Resource ${show(resource)} is over by ${minutes} between ${window.start} and ${window.end}.`;
  return { code: "capacity", message, resource, over, window };
}

export function onlyExcludedPlansFit(): SearchReason {
  return {
    code: "excluded",
    message: "Every plan that fits has changes that an owner denied. Add capacity, or lift a denial.",
  };
}

const UNPROVED = {
  decision: "before it found a plan. One may still exist",
  loss: "before it proved the least loss. The plans fit, but a better one may exist",
  ranking: "after it proved the least loss. The plans fit, but ties and runners-up may not be the best",
  additions:
    "after it proved that no plan fits. Each addition makes room, but smaller or other ones may exist",
};

export function budgetRanOut(budget: number, unproved: keyof typeof UNPROVED): SearchReason {
  return { code: "budget", message: `The search's budget of ${budget} steps ran out ${UNPROVED[unproved]}.` };
}
