import type { EventBody } from "@sprag/core";
import { type Kysely, sql } from "kysely";
import type { Tables } from "../schema.js";
import { type In, indexable, statement, stored } from "../statement.js";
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
  /** Each wording of a request. */
  | readonly ["requested", id: string]
  /** Where a request or a grant stopped being open, and each claim that it served. */
  | readonly ["ended" | "used", id: string]
  | readonly ["closed", mission: string]
  /** An owner's signed action. Anyone can add such a mark, so only its signature counts. */
  | readonly ["granted" | "lifted" | "resolved", id: string]
  | readonly ["capacity"];

export type Marked = EventBody & { readonly seq: number };

type About = In<{ subject: string }>;

const under = (db: Kysely<Tables>, p: About) =>
  db.selectFrom("marks").where("scope", "=", p.scope).where("subject", "=", p.subject);

const withEvents = (db: Kysely<Tables>, p: About) =>
  under(db, p)
    .select("seq")
    .select(
      db
        .selectFrom("events")
        .select("body")
        .where("scope", "=", p.scope)
        .where("seq", "=", sql.ref<number>("marks.seq"))
        .as("body"),
    );

const selectAll = statement((db, p: About & { after: number }) =>
  withEvents(db, p).where("seq", ">", p.after).orderBy("seq"),
);
const selectLatest = statement((db, p: About & { next: number }) =>
  withEvents(db, p).where("seq", "<", p.next).orderBy("seq", "desc").limit(1),
);
const selectOne = statement((db, p: About & { seq: number }) =>
  under(db, p).select("seq").where("seq", "=", p.seq),
);
const selectCount = statement((db, p: About) => under(db, p).select(db.fn.countAll<number>().as("count")));
const insert = statement((db, p: About & { seq: number }) =>
  db
    .insertInto("marks")
    .values({ scope: p.scope, subject: p.subject, seq: p.seq })
    .onConflict((conflict) => conflict.doNothing()),
);

const about = (subject: Subject) => ({ subject: indexable(JSON.stringify(subject)) });
const parse = ({ seq, body }: { seq: number; body: string | null }): Marked[] =>
  body === null ? [] : [{ ...stored<EventBody>(body), seq }];

export async function add(tx: Transaction, subject: Subject, seq: number): Promise<void> {
  await insert(tx, { ...about(subject), seq });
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

export async function latest(tx: Transaction, subject: Subject): Promise<Marked | undefined> {
  return (await selectLatest(tx, { ...about(subject), next: tx.nextSeq })).flatMap(parse)[0];
}

export async function count(tx: Transaction, subject: Subject): Promise<number> {
  return Number((await selectCount(tx, about(subject)))[0]?.count);
}

export async function has(tx: Transaction, subject: Subject, seq: number): Promise<boolean> {
  return (await selectOne(tx, { seq, ...about(subject) })).length > 0;
}
