// What two sites have, what they have promised, and the order that each is offered.
import type { Interval, Obligation, Resources } from "sprag";

export interface Site {
  readonly resources: Resources;
  readonly accepted: readonly Obligation[];
  readonly offered: Obligation;
}

/** A span of the working day, in UTC. */
export const between = (start: string, end: string): Interval => ({
  start: `2026-08-26T${start}:00Z`,
  end: `2026-08-26T${end}:00Z`,
});

export const RUSH_ORDER: Site = {
  resources: {
    agent: { capacity: 12 },
    // An owner's attention. Accepting an order costs one review more, and so does each change to the plan.
    review: { capacity: 4, decisions: true },
    // Minutes of a machine cell, which does one thing at a time.
    cell: { capacity: 110, timed: true },
  },
  accepted: [
    {
      id: "medical",
      criticality: "protected",
      service: { quantity: 10 },
      floor: { quantity: 9 },
      demand: { agent: 2, review: 0, cell: 20 },
      window: between("08:00", "09:00"),
    },
    {
      id: "drive",
      criticality: "important",
      service: { quantity: 10 },
      floor: { quantity: 8 },
      demand: { agent: 2, review: 0, cell: 20 },
      window: between("08:00", "10:00"),
    },
    {
      id: "display",
      criticality: "best_effort",
      service: { quantity: 10 },
      floor: { quantity: 5 },
      demand: { agent: 4, review: 2, cell: 30 },
      window: between("08:00", "11:00"),
      options: [{ id: "to-8", service: { quantity: 8 }, demand: { agent: 1, review: 0, cell: 20 } }],
    },
  ],
  offered: {
    id: "rush",
    criticality: "important",
    service: { quantity: 10 },
    floor: { quantity: 6 },
    demand: { agent: 6, review: 2, cell: 30 },
    window: between("08:00", "12:00"),
    options: [{ id: "to-8", service: { quantity: 8 }, demand: { agent: 3, review: 0, cell: 40 } }],
  },
};

export const BEFORE_SHOCK: Site = {
  resources: {
    agent: { capacity: 10 },
    review: { capacity: 4, decisions: true },
    cell: { capacity: 100, timed: true },
  },
  accepted: [
    {
      id: "cold-chain",
      criticality: "protected",
      service: { quantity: 8 },
      floor: { quantity: 7 },
      demand: { agent: 2, review: 0, cell: 24 },
      window: between("08:00", "09:00"),
    },
    {
      id: "jigs",
      criticality: "important",
      service: { quantity: 6 },
      floor: { quantity: 5 },
      demand: { agent: 2, review: 0, cell: 18 },
      window: between("08:00", "10:00"),
    },
    {
      id: "trays",
      criticality: "best_effort",
      service: { quantity: 10 },
      floor: { quantity: 6 },
      demand: { agent: 3, review: 1, cell: 30 },
      window: between("08:00", "11:00"),
      options: [{ id: "to-8", service: { quantity: 8 }, demand: { agent: 2, review: 0, cell: 24 } }],
    },
  ],
  offered: {
    id: "fixtures",
    criticality: "important",
    service: { quantity: 8 },
    floor: { quantity: 6 },
    demand: { agent: 3, review: 1, cell: 24 },
    window: between("08:00", "12:00"),
    options: [{ id: "to-6", service: { quantity: 6 }, demand: { agent: 2, review: 0, cell: 18 } }],
  },
};
