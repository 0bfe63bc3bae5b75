import { NotApplied } from "sprag";
import { type Recording, type Reservation, reservation } from "./recording.js";

/** A reservation as the airline shows it, with the status of each flight. */
export type Booking = Pick<Reservation, "cabin" | "created_at" | "total_baggages" | "insurance"> & {
  flights: { flight_number: string; date: string; status: string }[];
};

/** A stand-in airline, rebuilt from recorded replies. Each scope has a fresh world of its own. */
export class Airline {
  readonly #worlds = new Map<string, Map<string, Reservation>>();

  constructor(private readonly recording: Pick<Recording, "reservations" | "flightStatus">) {}

  show(scope: string, id: string): Booking | null {
    const found = this.#world(scope).get(id);
    if (!found) return null;
    const flights = found.flights.map((flight) => ({
      ...flight,
      status: this.recording.flightStatus[`${flight.flight_number}/${flight.date}`] ?? "unknown",
    }));
    return { ...found, flights };
  }

  /** Does what the real tool did when it gave this reply. */
  apply(scope: string, reply: string): Reservation | string {
    if (reply.startsWith("Error")) throw new NotApplied(reply);
    if (!reply.startsWith("{")) return reply;
    const changed = reservation.parse(JSON.parse(reply));
    this.#world(scope).set(changed.reservation_id, changed);
    return changed;
  }

  #world(scope: string): Map<string, Reservation> {
    const world = this.#worlds.get(scope) ?? new Map(Object.entries(this.recording.reservations));
    this.#worlds.set(scope, world);
    return world;
  }
}
