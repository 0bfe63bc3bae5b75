import { type EventBody, type HistoryEvent, SpragError } from "@sprag/core";
import type { Aliases } from "./aliases.js";
import type { Connection, Grammar } from "./dialect.js";
import { type In, type Session, statement, stored } from "./statement.js";

const head = statement((db, p: In, grammar) => {
  const last = db.selectFrom("events").where("scope", "=", p.scope).orderBy("seq", "desc").limit(1);
  return db
    .selectFrom("ledger")
    .select([
      "policy_version",
      "moved",
      grammar.clock.as("now"),
      last.select("seq").as("seq"),
      last.select("at").as("at"),
      db.selectFrom("erasure_keys").select(db.fn.countAll<number>().as("count")).as("erasure_keys"),
    ]);
});

const selectKeys = statement((db, _: In) => db.selectFrom("erasure_keys").selectAll().orderBy("number"));

const insertEvent = statement((db, p: In<{ seq: number; at: number; mission?: string; body: string }>) =>
  db.insertInto("events").values({ scope: p.scope, seq: p.seq, at: p.at, mission: p.mission, body: p.body }),
);

export function lostRow(): SpragError {
  return new SpragError(
    "not_a_ledger",
    "The ledger has lost the row that names it. Restore it from a backup.",
  );
}

/**
 * A worker of format 1 that is still running would write denials, grants and claims that later indexes lack. It reads
 * the `moved` column in every transaction, and stops at this mark. To a later worker the mark means nothing.
 */
export const UPGRADED = `{"to":"a newer version of Sprag, in the same place"}`;

/** Where a ledger has gone, by its `moved` column. */
export function movedTo(mark: string | null): string | undefined {
  return mark === null || mark === UPGRADED ? undefined : stored<{ to: string }>(mark).to;
}

export function movedAway(to: string): SpragError {
  return new SpragError("wrong_ledger", `This ledger was moved to ${to}. Use that store instead.`);
}

/** One transaction on one scope, at one time. The functions in `tables/` work on it. */
export class Transaction implements Session {
  /** What this transaction has added to history. */
  readonly events: HistoryEvent[] = [];

  private constructor(
    readonly scope: string,
    readonly grammar: Grammar,
    readonly connection: Connection,
    readonly aliases: Aliases,
    /** Read after the lock was taken. */
    readonly now: number,
    readonly highestPolicyVersion: number,
    /** The time of the scope's latest event. It is ahead of `now` when a clock has been put back. */
    readonly lastAt: number,
    private lastSeq: number,
  ) {}

  /** It has the session's aliases, unless an erasure has added a key since those were read. */
  static async begin(session: Session, clock: (storeNow: number | null) => number): Promise<Transaction> {
    const [row] = await head(session, {});
    const { scope, grammar, connection } = session;
    if (!row) throw lostRow();
    // Checked in every transaction, so that a worker which opened the ledger before its move stops too.
    const to = movedTo(row.moved);
    if (to !== undefined) throw movedAway(to);
    const now = clock(row.now);
    const aliases =
      row.erasure_keys === session.aliases.rows.length
        ? session.aliases
        : session.aliases.under(await selectKeys(session, {}));
    return new Transaction(
      scope,
      grammar,
      connection,
      aliases,
      now,
      row.policy_version,
      row.at ?? now,
      row.seq ?? 0,
    );
  }

  /** The read that `begin` makes. */
  static readAhead(session: Session): Promise<unknown> {
    return head(session, {});
  }

  /** The `seq` that the next event will have. */
  get nextSeq(): number {
    return this.lastSeq + 1;
  }

  /** Adds an event to the scope's history, and returns its `seq`. */
  async append(mission: string | undefined, body: EventBody): Promise<number> {
    const seq = ++this.lastSeq;
    const text = JSON.stringify(body);
    const at = this.now;
    const revision = head.after(this, {}, (rows) => rows.map((row) => Object.assign({}, row, { seq, at })));
    await insertEvent(this, { seq, at, mission, body: text }, revision);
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
