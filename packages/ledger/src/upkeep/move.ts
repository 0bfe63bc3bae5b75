import { errorText, SpragError, systemRuntime } from "@sprag/core";
import type { Kysely } from "kysely";
import { type Connection, type Dialect, WHOLE_LEDGER } from "../dialect.js";
import { dialectAt, isPostgresUrl } from "../postgres/url.js";
import { KEYS, type Tables } from "../schema.js";
import { stored } from "../statement.js";
import { appliedMigrations, applyMigrations, idOf, kyselyOn } from "../store/migrate.js";
import { openStore } from "../store/open.js";
import type { Store } from "../store/store.js";
import { IS_OPEN } from "../tables/attempts.js";
import { movedAway, movedTo, UPGRADED } from "../transaction.js";
import { rowsOf } from "./rows.js";

/** Small, because one row can hold megabytes. The source is a local file, so a page costs no round trip. */
const PAGE_SIZE = 16;
const BATCH_CHARACTERS = 256 * 1024;
/** A statement takes at most 65,535 parameters, and each column of each row is one. */
const BATCH_ROWS = 1000;

export interface Move {
  readonly ledgerId: string;
  /** Names the target, with no password. */
  readonly to: string;
  /** What was copied, by table. It is absent when an earlier run had finished the move. */
  readonly rows?: Readonly<Record<string, number>>;
  /** How many attempts are running or `unknown`. */
  readonly unresolved: number;
}

/**
 * Moves a SQLite ledger into an empty PostgreSQL schema. The file is marked as moved before it is read, and the
 * copy is one transaction, so that the two never both take calls, wherever this is interrupted.
 */
export function moveLedger(from: string, url: string, timeoutMs: number): Promise<Move> {
  return withBoth(from, url, timeoutMs, move);
}

/**
 * Gives up a move that was interrupted, so that the file takes calls again.
 *
 * @throws SpragError `not_found` if the file is not marked as moved; `wrong_ledger` if the move was to another target
 * or its copy was committed; `store_unavailable` if the target cannot say which.
 */
export function abandonMove(
  from: string,
  url: string,
  timeoutMs: number,
): Promise<Pick<Move, "ledgerId" | "to">> {
  return withBoth(from, url, timeoutMs, abandon);
}

async function withBoth<T>(
  from: string,
  url: string,
  timeoutMs: number,
  work: (source: Store, target: Dialect) => Promise<T>,
): Promise<T> {
  if (isPostgresUrl(from) || !isPostgresUrl(url)) {
    throw new SpragError("invalid_argument", "A ledger moves from a SQLite file to a postgres:// URL.");
  }
  const source = await openStore(from, { create: false }, systemRuntime);
  try {
    const target = await dialectAt(url, { timeoutMs }, systemRuntime);
    return await work(source, target).finally(() => target.close());
  } finally {
    await source.close();
  }
}

function transactionsOn({ dialect }: Store) {
  return {
    reading: <T>(work: (db: Kysely<Tables>) => Promise<T>) =>
      dialect.read((connection) => work(kyselyOn(dialect.grammar, connection))),
    writing: <T>(work: (db: Kysely<Tables>) => Promise<T>) =>
      dialect.write(WHOLE_LEDGER, (connection) => work(kyselyOn(dialect.grammar, connection))),
  };
}

/** The id of the ledger that the target holds, if it holds one. */
async function ledgerIn(target: Dialect, connection: Connection): Promise<string | undefined> {
  if ((await appliedMigrations(target, connection)) === 0) return undefined;
  return idOf(kyselyOn(target.grammar, connection));
}

async function move(source: Store, target: Dialect): Promise<Move> {
  const { reading, writing } = transactionsOn(source);

  const isDone = async (connection: Connection) => {
    const mark = await reading((db) => markOf(db, target));
    const held = await ledgerIn(target, connection);
    if (held === undefined) return false;
    if (movedTo(mark) !== undefined && held === source.id) return true;
    throw new SpragError(
      "wrong_ledger",
      `${target.label} already holds a ledger, and was left as it is. Move into an empty schema.`,
    );
  };

  // Each run has its own mark, so that one which fails cannot take back another's.
  const mark = JSON.stringify({ to: target.label, run: systemRuntime.id("mov") });
  let unmark: (() => Promise<unknown>) | undefined;
  let committing = false;
  const fill = async (connection: Connection) => {
    if (await isDone(connection)) return undefined;
    const db = kyselyOn(target.grammar, connection);
    await applyMigrations(db, target.grammar, 0);
    await writing(async (file) => {
      const moved = await markOf(file, target);
      await file.updateTable("ledger").set({ moved: mark }).execute();
      unmark = () =>
        writing((again) => again.updateTable("ledger").set({ moved }).where("moved", "=", mark).execute());
    });
    const rows = await reading((file) => copy(file, db));
    await db.updateTable("ledger").set({ moved: null }).execute();
    committing = true;
    return rows;
  };

  try {
    await target.read(isDone);
    await target.adopt();
    const rows = await target.write(WHOLE_LEDGER, fill);
    const finished = JSON.stringify({ to: target.label, finished: true });
    await writing((file) => file.updateTable("ledger").set({ moved: finished }).execute());
    const { unresolved } = await reading((db) =>
      db
        .selectFrom("attempts")
        .select(db.fn.countAll<number>().as("unresolved"))
        .where(IS_OPEN)
        .executeTakeFirstOrThrow(),
    );
    return { ledgerId: source.id, to: target.label, rows, unresolved };
  } catch (cause) {
    if (!committing) {
      await unmark?.();
      throw cause;
    }
    const message = `${errorText(cause)} The copy may have been committed, so the file stays marked as moved. Run the same command again, or add --abandon to give the move up.`;
    throw new SpragError("store_unavailable", message, { cause });
  }
}

async function abandon(source: Store, target: Dialect): Promise<Pick<Move, "ledgerId" | "to">> {
  const { reading, writing } = transactionsOn(source);
  const to = target.label;
  const mark = await reading((file) => markOf(file, target));
  if (mark === null || movedTo(mark) === undefined)
    throw new SpragError("not_found", "The file is not marked as moved, so there is no move to abandon.");
  const refuse = (why: string) => new SpragError("wrong_ledger", `${why} The file stays marked as moved.`);
  if (stored<{ finished?: true }>(mark).finished)
    throw refuse(
      `The move to ${to} was finished, and the file lacks what has happened since. Use that store.`,
    );

  // A move holds this lock until its commit is decided.
  if ((await target.write(WHOLE_LEDGER, (connection) => ledgerIn(target, connection))) === source.id)
    throw refuse(`The copy was committed, so ${to} has the ledger. Use that store.`);
  // The move's mark took the place of any that an upgrade had left, and a worker of format 1 may still be running.
  const unmarked = await writing((file) =>
    file
      .updateTable("ledger")
      .set({ moved: UPGRADED })
      .where("moved", "=", mark)
      .returning("moved")
      .execute(),
  );
  if (unmarked.length === 0)
    throw new SpragError(
      "wrong_ledger",
      "Another sprag migrate has changed the file meanwhile. Run this again.",
    );
  return { ledgerId: source.id, to };
}

/** The mark of an earlier move to the same target. A move to any other would fork the ledger. */
async function markOf(db: Kysely<Tables>, target: Dialect): Promise<string | null> {
  const { moved } = await db.selectFrom("ledger").select("moved").executeTakeFirstOrThrow();
  const to = movedTo(moved) ?? target.label;
  if (to !== target.label) throw movedAway(to);
  return moved;
}

async function copy(from: Kysely<Tables>, to: Kysely<Tables>): Promise<Record<string, number>> {
  const counts: Record<string, number> = {};
  for (const table of Object.keys(KEYS) as (keyof Tables)[]) {
    if (table === "sprag_migration") continue;
    let copied = 0;
    for await (const batch of batched(rowsOf(from.selectFrom(table).selectAll(), KEYS[table], PAGE_SIZE))) {
      await to.insertInto(table).values(batch).execute();
      copied += batch.length;
    }
    counts[table] = copied;
  }
  return counts;
}

async function* batched<Row>(rows: AsyncIterable<Row>): AsyncGenerator<Row[]> {
  let batch: Row[] = [];
  let characters = 0;
  for await (const row of rows) {
    batch.push(row);
    characters += JSON.stringify(row).length;
    if (characters < BATCH_CHARACTERS && batch.length < BATCH_ROWS) continue;
    yield batch;
    batch = [];
    characters = 0;
  }
  if (batch.length > 0) yield batch;
}
