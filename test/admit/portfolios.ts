import { expect } from "vitest";
import { after, worstWindow } from "./model.js";

export function deepFreeze(value) {
  if (typeof value === "object" && value !== null) Object.values(Object.freeze(value)).forEach(deepFreeze);
  return value;
}

/** Checks each plan against the model's own arithmetic. */
export function expectPlansToFit(input, plans) {
  for (const plan of plans) {
    const { remaining, versions } = after(input, plan.changes);
    expect(plan.remaining).toEqual(remaining);
    for (const [name, { timed }] of Object.entries(input.resources)) {
      expect(remaining[name]).toBeGreaterThanOrEqual(0);
      if (timed) expect(worstWindow(versions, name)).toBe(0);
    }
  }
}

/** An obligation of 10 units with a floor of 0. */
export function order(id, demand, rest = {}) {
  return { id, criticality: "best_effort", service: { units: 10 }, floor: { units: 0 }, demand, ...rest };
}

export function cutTo(units, demand, rest = {}) {
  return { id: `to-${units}`, service: { units }, demand, ...rest };
}

/** Minutes after 08:00 on one day. */
export function minutes(start, end) {
  const at = (minute) => new Date(Date.UTC(2027, 0, 4, 8) + minute * 60_000).toISOString();
  return { start: at(start), end: at(end) };
}
