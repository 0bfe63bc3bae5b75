import type { EventBody, HistoryEvent } from "@sprag/core";
import type { Connection, Grammar } from "./dialect.js";
import { type In, type Session, statement } from "./statement.js";

const head = statement((db, p: In, grammar) =>
  db.selectFrom("ledger").select((eb) => [
    "policy_version",
    grammar.clock.as("now"),
    eb
      .selectFrom("events")
      .select((events) => events.fn.max<number | null>("seq").as("seq"))
      .where("scope", "=", p.scope)
      .as("seq"),
  ]),
);

const insertEvent = statement((db, p: In<{ seq: number; at: number; mission?: string; body: string }>) =>
  db.insertInto("events").values({ scope: p.scope, seq: p.seq, at: p.at, mission: p.mission, body: p.body }),
);

/** One transaction on one scope, at one time. The functions in `tables/` work on it. */
export class Transaction implements Session {
  /** What this transaction has added to history. */
  readonly events: HistoryEvent[] = [];

  private constructor(
    readonly scope: string,
    readonly grammar: Grammar,
    readonly connection: Connection,
    /** Read after the lock was taken. */
    readonly now: number,
    readonly highestPolicyVersion: number,
    private lastSeq: number,
  ) {}

  static async begin(session: Session, clock: (storeNow: number | null) => number): Promise<Transaction> {
    const [row] = await head(session, {});
    const { scope, grammar, connection } = session;
    if (!row) throw new Error("The ledger table has lost its row.");
    return new Transaction(scope, grammar, connection, clock(row.now), row.policy_version, row.seq ?? 0);
  }

  /** The `seq` that the next event will have. */
  get nextSeq(): number {
    return this.lastSeq + 1;
  }

  /** Adds an event to the scope's history, and returns its `seq`. */
  async append(mission: string | undefined, body: EventBody): Promise<number> {
    const seq = ++this.lastSeq;
    const text = JSON.stringify(body);
    await insertEvent(this, { seq, at: this.now, mission, body: text });
    this.events.push({
      seq,
      at: this.now,
      scope: this.scope,
      ...(mission !== undefined && { mission }),
      ...body,
    });
    return seq;
  }
}
