// Puts Sprag in front of the factory: one effect, and two tools that ask for it in different words.
import {
  type ApprovalRequest,
  defineEffect,
  type Firewall,
  field,
  finishObligation,
  governed,
  type Interval,
  openFirewall,
} from "sprag";
import { z } from "zod";
import type { Booking, Factory } from "./factory.js";

interface ScheduleChange {
  readonly resource: string;
  readonly job: string;
  readonly from: string;
  readonly to: string;
}

const MINUTES_PER_AGENT_UNIT = 5;

const minutesOf = ({ start, end }: Interval): number => (Date.parse(end) - Date.parse(start)) / 60_000;

/** Resolves once the owner has answered a request. */
export type Hear = (firewall: Firewall, request: ApprovalRequest) => Promise<"approved" | "denied">;

export type Plant = Awaited<ReturnType<typeof openPlant>>;

export async function openPlant(store: string, factory: Factory, hear: Hear) {
  const reserve = defineEffect({
    type: "cell.reserve",
    // An interval is the same in any time zone, and a denial of one covers all that overlap it.
    params: z.object({ cell: z.string(), order: z.string(), slot: field.interval() }),
    target: ({ cell }) => `cell/${cell}`,
    describe: ({ cell, order, slot }) =>
      `Book ${cell} for the order ${order}, from ${slot.start.slice(11, 16)} to ${slot.end.slice(11, 16)} UTC`,
    read: (booking) => factory.find(booking),
    expect: ({ slot }) => [{ cellMinutes: minutesOf(slot) }],
    // The prediction is drawn from the order's allowance. The factory's own figures then replace it.
    uses: ({ slot }) => ({
      cell: minutesOf(slot),
      agent: Math.ceil(minutesOf(slot) / MINUTES_PER_AGENT_UNIT),
    }),
    actual: (_booking, [made]) => ({ cell: made?.cellMinutes ?? 0, agent: made?.agentWork ?? 0 }),
  });

  const firewall = await openFirewall({
    store,
    effects: [reserve],
    // Everything else waits for an owner.
    policy: {
      rules: [
        { name: "finish-freely", effect: finishObligation, action: "allow" },
        {
          name: "cell-bookings",
          effect: reserve,
          action: "ask",
          message: "Only you know when the cell is in maintenance, so you confirm each booking.",
        },
      ],
    },
  });

  return {
    firewall,
    hear,
    reserveCell: governed(
      firewall,
      { tool: "reserve_cell", effect: (args: Booking) => reserve(args) },
      (_args, attempt) => factory.reserve(attempt.params),
    ),
    submitScheduleChange: governed(
      firewall,
      {
        tool: "submit_schedule_change",
        effect: ({ resource, job, from, to }: ScheduleChange) =>
          reserve({ cell: resource, order: job, slot: { start: from, end: to } }),
      },
      (_args, attempt) => factory.reserve(attempt.params),
    ),
  };
}
