import { defineEffect, type ReadOptions } from "sprag";
import { z } from "zod";
import type { Airline } from "./airline.js";

const count = z.number().int().nonnegative();
const flights = z.array(
  z.object({
    flight_number: z.string(),
    date: z.string(),
    origin: z.string().optional(),
    destination: z.string().optional(),
  }),
);
const passengers = z.array(z.object({ first_name: z.string(), last_name: z.string(), dob: z.string() }));

type Existing = { reservation_id: string };

const legs = (list: z.infer<typeof flights>) =>
  list.map(({ flight_number, date }) => ({ flight_number, date }));

/** The effect of each of the airline's write tools, by the tool's name. */
export function airlineEffects(airline: Airline) {
  const target = <Params extends Existing>(params: Params) => `reservation/${params.reservation_id}`;
  const read = <Params extends Existing>(params: Params, { context }: ReadOptions) =>
    airline.show(context.scope, params.reservation_id);
  const existing = z.object({ reservation_id: z.string() });

  return {
    book_reservation: defineEffect({
      type: "reservation.book",
      params: z.object({
        user_id: z.string(),
        origin: z.string(),
        destination: z.string(),
        flight_type: z.string(),
        cabin: z.string(),
        flights,
        passengers,
        payment_methods: z.array(z.object({ payment_id: z.string(), amount: z.number() })),
        total_baggages: count,
        nonfree_baggages: count,
        insurance: z.string(),
      }),
      // A new reservation has no id until the tool has replied.
      read: (_, { ref, context }) => (ref === undefined ? null : airline.show(context.scope, ref)),
      expect: ({ payment_methods, flights, ...rest }) => ({
        ...rest,
        flights: legs(flights),
        payment_history: payment_methods,
      }),
    }),
    cancel_reservation: defineEffect({
      type: "reservation.cancel",
      params: existing,
      target,
      read,
      expect: () => ({ status: "cancelled" }),
    }),
    update_reservation_flights: defineEffect({
      type: "reservation.flights",
      params: existing.extend({ cabin: z.string(), flights, payment_id: z.string() }),
      target,
      read,
      expect: ({ cabin, flights }) => ({ cabin, flights: legs(flights) }),
    }),
    update_reservation_baggages: defineEffect({
      type: "reservation.baggage",
      params: existing.extend({ total_baggages: count, nonfree_baggages: count, payment_id: z.string() }),
      target,
      read,
      expect: ({ total_baggages, nonfree_baggages }) => ({ total_baggages, nonfree_baggages }),
    }),
    update_reservation_passengers: defineEffect({
      type: "reservation.passengers",
      params: existing.extend({ passengers }),
      target,
      read,
      expect: ({ passengers }) => ({ passengers }),
    }),
    // The recording holds no user's wallet to read, so a certificate stays `unverified`.
    send_certificate: defineEffect({
      type: "certificate.send",
      params: z.object({ user_id: z.string(), amount: z.number() }),
    }),
  };
}

export type AirlineEffects = ReturnType<typeof airlineEffects>;
