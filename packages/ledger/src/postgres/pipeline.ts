import { sha256Hex } from "@sprag/core";
import type { SqlValue } from "../dialect.js";
import type { PostgresClient } from "./pool.js";

export interface Statement {
  readonly text: string;
  readonly parameters: readonly SqlValue[];
  /** Filled in as the server answers. */
  readonly rows: unknown[];
}

interface Column {
  readonly name: string;
  readonly dataTypeID: number;
}

/** A statement that the server has parsed. The one with an empty name lasts only until the next is parsed. */
interface Parsed {
  readonly name: string;
  columns: readonly Column[];
}

/** The messages of the extended protocol, as `pg` offers them to a custom query (a "Submittable"). */
interface Wire {
  readonly stream: { cork?(): void; uncork?(): void };
  parse(message: { name: string; text: string }): void;
  describe(message: { type: "P" }): void;
  bind(message: { statement: string; values: readonly (string | null)[] }): void;
  execute(): void;
  close(message: { type: "S"; name: string }): void;
  sync(): void;
}

interface Driver extends PostgresClient {
  readonly connection?: Wire;
  /** The server process that the connection was promised at its start. A pooler makes one up. */
  readonly processID: number | null;
  readonly constructor: {
    Query: new (
      text: string,
      callback: (error?: Error) => void,
    ) => { text: string; callback(error?: Error): void };
  };
}

/** The ids of `bigint`, `integer` and `numeric`. Every other type is read as text, whatever parsers the host has. */
const NUMBERS = new Set([20, 23, 1700]);

const NO_SUCH_STATEMENT = "26000";

/** A plan that was made for a small table can scan it once it has grown, so no plan is kept for longer than this. */
const TRANSACTIONS_A_PLAN = 200;

/** Each client's prepared statements by their text, or `null` where its connection would not keep them. */
const sessions = new WeakMap<
  PostgresClient,
  { prepared: Map<string, Parsed>; transactions: number } | null
>();

export function statementOf(text: string, parameters: readonly SqlValue[] = []): Statement {
  return { text, parameters, rows: [] };
}

/**
 * Sends the first statements of a transaction, as {@link pipeline} does. On a client's first use, it also finds out
 * whether the next transaction will reach the same server process, which is so unless a pooler is in between.
 */
export async function firstPipeline(
  client: PostgresClient,
  statements: readonly Statement[],
  prepare: boolean,
): Promise<void> {
  const session = sessions.get(client);
  if (session === undefined) {
    const probe = statementOf("select pg_backend_pid() as pid");
    await pipeline(client, [...statements, probe], false);
    const [{ pid }] = probe.rows as [{ pid: number }];
    sessions.set(
      client,
      pid === (client as Driver).processID ? { prepared: new Map(), transactions: 0 } : null,
    );
    return;
  }
  const replan = session && ++session.transactions % TRANSACTIONS_A_PLAN === 0;
  try {
    await pipeline(client, replan ? [...statements, statementOf("discard plans")] : statements, prepare);
  } catch (error) {
    if (Object(error).code !== NO_SUCH_STATEMENT) throw error;
    // The host has run DISCARD ALL on this connection. That shows in the opening, before any work has run.
    sessions.set(client, null);
    await pipeline(client, [statementOf("rollback"), ...statements], false);
  }
}

/**
 * Runs statements in one round trip, with their values as bound parameters. The server skips all that follow one
 * that fails, and the client must then be closed. With `prepare`, the connection keeps their plans if it can.
 */
export function pipeline(
  client: PostgresClient,
  statements: readonly Statement[],
  prepare: boolean,
): Promise<void> {
  return new Promise((resolve, reject) => {
    const driver = client as Driver;
    if (!driver.connection) throw new Error("its pool uses pg-native, and Sprag needs a plain pg.Pool");
    // Only pg's own class is let through by a pool with `pipeline: true`. The text is what a tracer shows.
    const query = new driver.constructor.Query("sprag", (error) => (error ? reject(error) : resolve()));
    let parsed: Parsed[] = [];
    let answered = 0;
    client.query(
      Object.assign(query, {
        submit(wire: Wire) {
          parsed = write(wire, statements, prepare ? sessions.get(client)?.prepared : undefined);
        },
        handleRowDescription({ fields }: { fields: readonly Column[] }) {
          (parsed[answered] as Parsed).columns = fields;
        },
        handleDataRow({ fields }: { fields: readonly (string | null)[] }) {
          statements[answered]?.rows.push(rowOf((parsed[answered] as Parsed).columns, fields));
        },
        handleCommandComplete: () => answered++,
        handleError: (error: Error) => query.callback(error),
        handleReadyForQuery: () => query.callback(),
      }),
    );
  });
}

/** Writes every message at once, and returns what each statement was bound to. */
function write(wire: Wire, statements: readonly Statement[], prepared?: Map<string, Parsed>): Parsed[] {
  const bound: Parsed[] = [];
  wire.stream.cork?.();
  for (const [index, { text, parameters }] of statements.entries()) {
    const known = statements[index - 1]?.text === text ? bound[index - 1] : prepared?.get(text);
    const parsed = known ?? { name: prepared ? `sprag_${sha256Hex(text).slice(0, 32)}` : "", columns: [] };
    if (!known) {
      // Another copy of Sprag on the same pool may have prepared it.
      if (prepared) wire.close({ type: "S", name: parsed.name });
      wire.parse({ name: parsed.name, text });
      prepared?.set(text, parsed);
    }
    wire.bind({ statement: parsed.name, values: parameters.map(asText) });
    if (!known) wire.describe({ type: "P" });
    wire.execute();
    bound.push(parsed);
  }
  wire.sync();
  wire.stream.uncork?.();
  return bound;
}

function asText(value: SqlValue | undefined): string | null {
  return value === null || value === undefined ? null : String(value);
}

function rowOf(columns: readonly Column[], fields: readonly (string | null)[]): Record<string, unknown> {
  const row: Record<string, unknown> = {};
  columns.forEach(({ name, dataTypeID }, index) => {
    const text = fields[index];
    row[name] = text !== null && NUMBERS.has(dataTypeID) ? Number(text) : text;
  });
  return row;
}
