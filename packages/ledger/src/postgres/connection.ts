import type { Connection, SqlValue } from "../dialect.js";
import { isSelect, merged, PLACE, type Quote, withValues } from "./merge.js";
import type { PostgresClient } from "./pool.js";

interface Statement {
  readonly text: string;
  readonly parameters: readonly SqlValue[];
  /** Filled in when its message is answered. */
  rows: unknown[];
}

/** One statement of a message, and those that it stands for. */
type Part = readonly [sql: string, statements: readonly Statement[]];

/** A sequence of statements in a transaction. Those of different lanes may run in any order. */
export type Lane = Required<Connection> & {
  query(...given: Parameters<Connection["query"]>): Promise<unknown[]>;
};

/** The ids of `bigint`, `integer` and `numeric`. */
const NUMBERS = new Set([20, 23, 1700]);

/** Given with each query, so that the host's parsers and Sprag's never meet. */
const types = { getTypeParser: (oid: number) => (NUMBERS.has(oid) ? Number : String) };

/**
 * One transaction on a client of the pool. Statements gather until one's rows are awaited, and then travel as
 * one message: the opening goes with the first read, reads made together go together, and writes go with the
 * next read or the commit. Where several lanes have come to the same statement, it is sent once for all.
 *
 * PostgreSQL binds no parameters in a message of several statements, so values are quoted as literals.
 * One message also keeps the server's idle timer running until all of it has arrived. With bound parameters, a
 * worker that froze halfway through sending would stop that timer, and keep its lock.
 */
export class PostgresConnection {
  readonly #lanes: Statement[][] = [];
  #opening: readonly string[];
  #ending: string | undefined;
  /** The message that the waiting statements will go in, once somebody wants their rows. */
  #next: Promise<void> | undefined;
  /** The latest message. Each waits for the one before, so that one failure fails all that follow. */
  #last: Promise<void> = Promise.resolve();
  #lost: Error | undefined;
  // With no listener, a connection that breaks between two queries would end the process.
  readonly #onError = (error: Error) => {
    this.#lost ??= error;
  };
  readonly #quote: Quote = (value) => {
    if (value === null || value === undefined) return "null";
    // The driver copies a text one character at a time, so it is asked only where there is something to escape.
    return /['\\]/.test(String(value)) ? this.client.escapeLiteral(String(value)) : `'${value}'`;
  };

  /** `answered` bounds the wait for one message, and words its failure. */
  constructor(
    private readonly client: PostgresClient,
    opening: readonly string[],
    private readonly answered: (reply: Promise<unknown>) => Promise<unknown>,
  ) {
    this.#opening = opening;
    client.on("error", this.#onError);
  }

  /** A new lane. No two may write the same row. */
  lane(): Lane {
    const waiting: Statement[] = [];
    this.#lanes.push(waiting);
    const add = (text: string, parameters: readonly SqlValue[]): Statement => {
      // By now the client may be in another caller's transaction.
      if (this.#ending) throw new Error("A statement came after its transaction had ended.");
      const statement = { text, parameters, rows: [] };
      waiting.push(statement);
      return statement;
    };
    return {
      defer: add,
      query: async (text, parameters) => {
        const statement = add(text, parameters);
        await this.#sent();
        return statement.rows;
      },
    };
  }

  /** Ends the transaction and gives the client back. A client in any doubt is closed, which rolls it back. */
  async end(how: "commit" | "rollback"): Promise<void> {
    this.#ending = how;
    let sound = false;
    try {
      await this.#sent();
      sound = true;
    } finally {
      this.client.release(!sound);
      this.client.off("error", this.#onError);
    }
  }

  #sent(): Promise<void> {
    this.#next ??= this.#last.then(endOfTurn).then(() => this.#send());
    this.#last = this.#next;
    return this.#next;
  }

  async #send(): Promise<void> {
    const bare = (sql: string): Part => [sql, []];
    const parts = [
      ...this.#opening.map(bare),
      ...this.#drain(),
      ...(this.#ending ? [bare(this.#ending)] : []),
    ];
    this.#opening = [];
    this.#next = undefined;
    const message = { text: parts.map(([sql]) => sql).join(";\n"), types };
    const reply = await this.answered(this.#lost ? Promise.reject(this.#lost) : this.client.query(message));
    const results = (Array.isArray(reply) ? reply : [reply]) as { rows: Record<string, unknown>[] }[];
    for (const [index, [, statements]] of parts.entries()) {
      for (const row of results[index]?.rows ?? []) {
        if (statements.length === 1) statements[0]?.rows.push(row);
        else {
          const { [PLACE]: place, ...columns } = row;
          statements[place as number]?.rows.push(columns);
        }
      }
    }
  }

  /** Takes every waiting statement, each lane's in its order. */
  *#drain(): Generator<Part> {
    for (const lane of this.#lanes) {
      for (let [first] = lane; first; [first] = lane) {
        const { text } = first;
        const alike = this.#lanes.flatMap((other) => other.splice(0, leading(other, text)));
        const sets = alike.map(({ parameters }) => parameters);
        const sql = alike.length > 1 && merged(text, sets, this.#quote);
        if (sql) yield [sql, alike];
        else for (const one of alike) yield [withValues(text, one.parameters, this.#quote), [one]];
      }
    }
  }
}

/** How many statements at the head of a lane can be merged as `text`. Two of its writes may be to one row. */
function leading(lane: readonly Statement[], text: string): number {
  const other = lane.findIndex((statement) => statement.text !== text);
  return Math.min(other < 0 ? lane.length : other, isSelect(text) ? lane.length : 1);
}

/** Resolves once the promise jobs that are ready have run, and with them every query that can be made at once. */
function endOfTurn(): Promise<void> {
  return new Promise((resolve) => process.nextTick(resolve));
}
