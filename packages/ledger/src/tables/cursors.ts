import { sql } from "kysely";
import { type In, statement } from "../statement.js";
import { table } from "../table.js";
import type { Transaction } from "../transaction.js";
import { withScopes } from "./history.js";

/** That one consumer is to be told of the event at `seq`. `seq` and `tries` together name one try. */
export interface Notice {
  readonly consumer: string;
  /** It is unique in the ledger. A later notice with the same subject takes this one's place. */
  readonly subject: string;
  readonly seq: number;
  /** The wording, where the event asks an owner. */
  readonly digest: string;
  readonly tries: number;
}

const cursors = table("cursors");
const notices = table("notices");
const settings = table("settings");

const selectDue = notices.selecting(["consumer"], (query, p: { by: number }) =>
  query
    .select(["consumer", "request_id as subject", "seq", "digest", "tries"])
    .where("due_at", "<=", p.by)
    .orderBy("due_at")
    .orderBy("seq")
    .limit(1),
);
const bringForward = notices.updating([], (query, p: { now: number }) =>
  query.set({ due_at: p.now }).where("due_at", ">", p.now),
);
const updateNotice = notices.updating(
  ["request_id", "consumer", "seq"],
  (query, p: Notice & { dueAt: number }) =>
    query.set({ tries: p.tries, due_at: p.dueAt }).where("tries", "<=", p.tries),
);

const selectScopesWithDue = statement((db, p: In<{ consumer: string; by: number }>) =>
  db
    .selectFrom("notices")
    .select("scope")
    .distinct()
    .where("consumer", "=", p.consumer)
    .where("due_at", "<=", p.by),
);

/** For a number of consumers, which it takes by their indexes. */
const behindFor = (count: number) =>
  statement((db, p: In<Record<number, string>>) => {
    const positions = Array.from(
      { length: count },
      (_, index) =>
        sql`coalesce((select seq from cursors where scope = found.scope and consumer = ${p[index]}), 0)`,
    );
    // No cursor is past the last event, so their sum falls short exactly when one of them does.
    const all = sql`${sql.lit(count)} * (select max(seq) from events where scope = found.scope)`;
    return withScopes(db).selectFrom("found").select("scope").where(sql.join(positions, sql` + `), "<", all);
  });
const selectBehind: ReturnType<typeof behindFor>[] = [];

/** The scopes with events that one of some consumers has not read. It is one query, however many scopes there are. */
export async function scopesBehind(tx: Transaction, consumers: readonly string[]): Promise<string[]> {
  const select = selectBehind[consumers.length] ?? behindFor(consumers.length);
  selectBehind[consumers.length] = select;
  return (await select(tx, consumers)).flatMap(({ scope }) => scope ?? []);
}

/** The scopes in which a notice for one of some consumers is due. */
export async function scopesWithDue(tx: Transaction, consumers: readonly string[]): Promise<string[]> {
  const found = await Promise.all(
    consumers.map((consumer) => selectScopesWithDue(tx, { consumer, by: tx.now })),
  );
  return [...new Set(found.flat().map(({ scope }) => scope))];
}

/** Records that a consumer has a cursor in each scope so far. A scope in which it has none is then newer than it is. */
export async function followAllScopes(tx: Transaction, consumer: string): Promise<void> {
  await settings.insertIfAbsent(tx, { name: `all-scopes:${consumer}`, body: "true" });
}

export async function followsAllScopes(tx: Transaction, consumer: string): Promise<boolean> {
  return (await settings.get(tx, { name: `all-scopes:${consumer}` })) !== undefined;
}

/** The `seq` of the last event that a consumer has read, unless it is new. */
export async function position(tx: Transaction, consumer: string): Promise<number | undefined> {
  return (await cursors.get(tx, { consumer }))?.seq;
}

export async function moveTo(tx: Transaction, consumer: string, seq: number): Promise<void> {
  await cursors.put(tx, { consumer, seq });
}

/** Makes a notice due now, in place of any with its subject. */
export async function post(tx: Transaction, notice: Omit<Notice, "tries">): Promise<void> {
  const { consumer, subject, seq, digest } = notice;
  await notices.put(tx, { consumer, request_id: subject, seq, digest, tries: 0, due_at: tx.now });
}

/** Of the notices that were due `by` then, the one that has waited longest. */
export async function due(tx: Transaction, consumer: string, by: number): Promise<Notice | undefined> {
  return (await selectDue(tx, { consumer, by }))[0];
}

/** It changes nothing if a later try or a later wording has taken the notice's place. */
export async function postpone(tx: Transaction, notice: Notice, dueAt: number): Promise<void> {
  await updateNotice(tx, { ...notice, request_id: notice.subject, dueAt });
}

/** It leaves the notice of a later wording. */
export async function remove(tx: Transaction, notice: Notice): Promise<void> {
  await notices.remove(tx, { request_id: notice.subject, consumer: notice.consumer, seq: notice.seq });
}

/** Makes every notice of the scope due now. */
export async function makeAllDue(tx: Transaction): Promise<void> {
  await bringForward(tx, { now: tx.now });
}

/** Drops every consumer's notices of a request. */
export async function forget(tx: Transaction, requestId: string): Promise<void> {
  await notices.remove(tx, { request_id: requestId });
}
