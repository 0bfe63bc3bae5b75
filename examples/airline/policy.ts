import { definePolicy, type Policy } from "sprag";
import type { AirlineEffects } from "./effects.js";
import { airlineTimeMs } from "./recording.js";

const DAY_MS = 86_400_000;

type Flights = readonly { flight_number: string; date: string }[];

const covers = (these: Flights, those: Flights) =>
  those.every((that) => these.some((it) => it.flight_number === that.flight_number && it.date === that.date));

/** Five rules of the airline's written policy. A reservation that does not exist is the airline's to refuse. */
export function airlinePolicy(effects: AirlineEffects): Policy {
  return definePolicy({
    default: "allow",
    rules: [
      {
        name: "already-flown",
        effect: effects.cancel_reservation,
        action: "deny",
        message: "A trip that has begun cannot be cancelled.",
        when: ({ before }) =>
          before?.flights.some(({ status }) => status === "landed" || status === "flying") ?? false,
      },
      {
        name: "not-cancellable",
        effect: effects.cancel_reservation,
        action: "deny",
        message:
          "Cancelling needs a booking of the last 24 hours, a cancelled flight, business class or insurance.",
        when: ({ before, now }) =>
          before !== null &&
          now - airlineTimeMs(before.created_at) > DAY_MS &&
          !before.flights.some(({ status }) => status === "cancelled") &&
          before.cabin !== "business" &&
          before.insurance !== "yes",
      },
      {
        name: "basic-economy",
        effect: effects.update_reservation_flights,
        action: "deny",
        message: "The flights of a basic economy reservation cannot be changed.",
        when: ({ params, before }) =>
          before?.cabin === "basic_economy" &&
          !(covers(params.flights, before.flights) && covers(before.flights, params.flights)),
      },
      {
        name: "bags-only-up",
        effect: effects.update_reservation_baggages,
        action: "deny",
        message: "Checked bags can be added, and not removed.",
        when: ({ params, before }) => before !== null && params.total_baggages < before.total_baggages,
      },
      {
        name: "payment-mix",
        effect: effects.book_reservation,
        action: "deny",
        message: "A booking takes at most one certificate, one credit card and three gift cards.",
        when: ({ params }) => {
          const used = (kind: string) =>
            params.payment_methods.filter(({ payment_id }) => payment_id.startsWith(kind)).length;
          return used("certificate") > 1 || used("credit_card") > 1 || used("gift_card") > 3;
        },
      },
    ],
  });
}
