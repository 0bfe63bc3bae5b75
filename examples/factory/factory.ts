// A microfactory's scheduling system, with its own database. It knows nothing of Sprag, and books whatever it is sent.
import Database from "better-sqlite3";
import type { Interval } from "sprag";

export interface Booking {
  readonly cell: string;
  readonly order: string;
  readonly slot: Interval;
}

/** What the factory recorded for a booking. */
export interface Reservation {
  readonly cellMinutes: number;
  readonly agentWork: number;
}

export class Factory {
  readonly #db: Database.Database;

  constructor(file: string) {
    this.#db = new Database(file);
    this.#db.exec(`
      CREATE TABLE IF NOT EXISTS routings (order_id TEXT PRIMARY KEY, agent_work INTEGER NOT NULL);
      CREATE TABLE IF NOT EXISTS reservations (cell TEXT, order_id TEXT REFERENCES routings, starts TEXT, ends TEXT);
      INSERT OR IGNORE INTO routings VALUES ('rush', 6);
    `);
  }

  reserve({ cell, order, slot }: Booking): void {
    this.#db.prepare("INSERT INTO reservations VALUES (?, ?, ?, ?)").run(cell, order, slot.start, slot.end);
  }

  find({ cell, order, slot }: Booking): Reservation[] {
    return this.#db
      .prepare<string[], Reservation>(
        `SELECT (unixepoch(ends) - unixepoch(starts)) / 60 AS cellMinutes, agent_work AS agentWork
         FROM reservations JOIN routings USING (order_id)
         WHERE cell = ? AND order_id = ? AND starts = ? AND ends = ?`,
      )
      .all(cell, order, slot.start, slot.end);
  }

  countReservations(): number {
    return Number(this.#db.prepare("SELECT count(*) FROM reservations").pluck().get());
  }

  close(): void {
    this.#db.close();
  }
}
