import type { About, SqlValue } from "../dialect.js";
import { mayOverlap, type Rows } from "../footprint.js";
import type { Lane } from "./connection.js";

interface Kept {
  readonly key: string;
  readonly values: readonly SqlValue[];
  rows: Promise<unknown[]>;
}

const keyOf = (text: string, values: readonly SqlValue[]) => JSON.stringify(values) + text;

/**
 * Keeps what is read under one scope's lock until a write can have changed it. So the first reads of all the jobs that
 * wait for a scope travel in one round trip, and each job still sees what those before it wrote.
 */
export class ReadAhead implements Lane {
  readonly #kept = new Map<string, Kept>();
  readonly #byTable = new Map<string, { readonly read: Rows; readonly kept: Kept }[]>();

  constructor(private readonly lane: Lane) {}

  query(text: string, values: readonly SqlValue[], about?: About): Promise<unknown[]> {
    if (!about?.footprint) return this.lane.query(text, values);
    const key = keyOf(text, values);
    const known = this.#kept.get(key);
    if (known) return known.rows;
    const kept = { key, values, rows: this.lane.query(text, values) };
    this.#kept.set(key, kept);
    for (const read of about.footprint) {
      const readers = this.#byTable.get(read.table) ?? [];
      this.#byTable.set(read.table, readers);
      readers.push({ read, kept });
    }
    return kept.rows;
  }

  defer(text: string, values: readonly SqlValue[], about?: About): void {
    this.lane.defer(text, values);
    const { footprint, revision } = about ?? {};
    if (!footprint) {
      this.#kept.clear();
      return;
    }
    const revised = revision && this.#kept.get(keyOf(revision.text, revision.values));
    if (revised) revised.rows = revised.rows.then(revision.revise);
    for (const written of footprint) {
      for (const { read, kept } of this.#byTable.get(written.table) ?? [])
        if (kept !== revised && mayOverlap(read, kept.values, written, values)) this.#kept.delete(kept.key);
    }
  }
}
