import type { EventBody } from "@sprag/core";
import { type Kysely, type SqlBool, sql } from "kysely";
import type { Tables } from "../schema.js";
import { type In, indexable, statement, stored } from "../statement.js";
import { type Select, table } from "../table.js";
import type { Transaction } from "../transaction.js";

/** What a place in history is filed under: a kind, and the names that tell its instances apart. */
export type Subject =
  /** Every denial; and each under its id, and under each of its keys in its mission. */
  | readonly ["denied", ...string[]]
  /** Every attempt that ended `unknown`; and each under its fingerprint and its targets. */
  | readonly ["unknown", ...string[]]
  /** Each claim, under its fingerprint and its targets. */
  | readonly ["claimed", hold: string]
  /** The place up to which every `unknown` attempt on a fingerprint or target has been found to have ended soundly. */
  | readonly ["checked", hold: string]
  /** Each wording of a request, and each denial that amended it. */
  | readonly ["requested" | "amended", id: string]
  /** Where a request or a grant stopped being open, and each claim that it served. */
  | readonly ["ended" | "used", id: string]
  | readonly ["closed", mission: string]
  /** An owner's signed action. Anyone can add such a mark, so only its signature counts. */
  | readonly ["granted" | "lifted" | "resolved", id: string]
  | readonly ["acknowledged", mission: string]
  | readonly ["capacity"];

export type Marked = EventBody & { readonly seq: number };

const rows = table("marks");

function withEvents(query: Select<"marks">, p: In, db: Kysely<Tables>) {
  const event = table("events").from(db, p).select("body").where("seq", "=", sql.ref<number>("marks.seq"));
  return query.select(["seq", event.as("body")]);
}

const selectAll = rows.selecting(["subject"], (query, p: In<{ after: number }>, db) =>
  withEvents(query, p, db).where("seq", ">", p.after).orderBy("seq"),
);
const selectLatest = rows.selecting(["subject"], (query, p: In<{ next: number }>, db) =>
  withEvents(query, p, db).where("seq", "<", p.next).orderBy("seq", "desc").limit(1),
);
const selectCount = rows.selecting(["subject"], (query) => query.select(sql<number>`count(*)`.as("count")));

// Written out, because a partial index is used only by a query with the same literal condition.
const deleteKeysOfDenial = statement((db, p: In<{ seq: number }>) =>
  db
    .deleteFrom("marks")
    .where("seq", "=", p.seq)
    .where(sql<SqlBool>`subject > '["denied",' and subject < '["denied"-'`)
    .where(sql<SqlBool>`subject like '%","%","%' and scope || '' = ${p.scope}`),
);

const about = (subject: Subject) => ({ subject: indexable(JSON.stringify(subject)) });
const parse = ({ seq, body }: { seq: number; body: string | null }): Marked[] =>
  body === null ? [] : [{ ...stored<EventBody>(body), seq }];

export async function add(tx: Transaction, subject: Subject, seq: number): Promise<void> {
  await rows.insertIfAbsent(tx, { ...about(subject), seq });
}

/** The database allows these two only for an event that is being erased. */
export async function remove(tx: Transaction, subject: Subject, seq: number): Promise<void> {
  await rows.remove(tx, { seq, ...about(subject) });
}

export async function removeKeysOfDenial(tx: Transaction, seq: number): Promise<void> {
  await deleteKeysOfDenial(tx, { seq });
}

/** Adds an event to history, and files it. */
export async function append(
  tx: Transaction,
  subject: Subject,
  mission: string | undefined,
  event: EventBody,
): Promise<void> {
  await add(tx, subject, await tx.append(mission, event));
}

/** The events that are filed under a subject, oldest first. */
export async function events(tx: Transaction, subject: Subject, after = 0): Promise<Marked[]> {
  return (await selectAll(tx, { after, ...about(subject) })).flatMap(parse);
}

export async function* newestFirst(tx: Transaction, subject: Subject): AsyncGenerator<Marked> {
  for (let next = tx.nextSeq; ; ) {
    const [row] = await selectLatest(tx, { next, ...about(subject) });
    if (!row) return;
    yield* parse(row);
    next = row.seq;
  }
}

export async function latest(tx: Transaction, subject: Subject): Promise<Marked | undefined> {
  return (await newestFirst(tx, subject).next()).value;
}

export async function count(tx: Transaction, subject: Subject): Promise<number> {
  return Number((await selectCount(tx, about(subject)))[0]?.count);
}

export async function has(tx: Transaction, subject: Subject, seq: number): Promise<boolean> {
  return (await rows.get(tx, { seq, ...about(subject) })) !== undefined;
}
