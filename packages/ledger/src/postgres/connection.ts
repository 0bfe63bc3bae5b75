import type { Connection, SqlValue } from "../dialect.js";
import type { PostgresClient } from "./pool.js";

interface Result {
  readonly rows: readonly unknown[];
}

/** The ids of `bigint`, `integer` and `numeric`. */
const NUMBERS = new Set([20, 23, 1700]);

/** Given with each query, so that the host's parsers and Sprag's never meet. */
const types = { getTypeParser: (oid: number) => (NUMBERS.has(oid) ? Number : String) };

/**
 * One transaction on a client of the pool. Statements gather until one's rows are awaited, and then travel as
 * one message: the opening goes with the first read, reads made together go together, and writes go with the
 * next read or the commit.
 *
 * PostgreSQL binds no parameters in a message of several statements, so the driver quotes them as literals.
 * One message also keeps the server's idle timer running until all of it has arrived. With bound parameters, a
 * worker that froze halfway through sending would stop that timer, and keep its lock.
 */
export class PostgresConnection implements Connection {
  #waiting: string[] = [];
  /** The results of the statements that are waiting, once somebody wants them. */
  #next: Promise<readonly Result[]> | undefined;
  /** The latest message. Each waits for the one before, so that one failure fails all that follow. */
  #last: Promise<unknown> = Promise.resolve();
  #ended = false;
  #lost: Error | undefined;
  // With no listener, a connection that breaks between two queries would end the process.
  readonly #onError = (error: Error) => {
    this.#lost ??= error;
  };

  /** `answered` bounds the wait for one message, and words its failure. */
  constructor(
    private readonly client: PostgresClient,
    private readonly answered: (reply: Promise<unknown>) => Promise<unknown>,
  ) {
    client.on("error", this.#onError);
  }

  defer(text: string, parameters: readonly SqlValue[]): void {
    // By now the client may be in another caller's transaction.
    if (this.#ended) throw new Error("A statement came after its transaction had ended.");
    this.#waiting.push(
      parameters.length === 0
        ? text
        : text.replace(/\$(\d+)/g, (_, place) => this.#literal(parameters[place - 1])),
    );
  }

  async query(text: string, parameters: readonly SqlValue[]): Promise<readonly unknown[]> {
    this.defer(text, parameters);
    const place = this.#waiting.length - 1;
    this.#next ??= this.#last.then(endOfTurn).then(() => this.#send());
    this.#last = this.#next;
    return (await this.#next)[place]?.rows ?? [];
  }

  /** Ends the transaction and gives the client back. A client in any doubt is closed, which rolls it back. */
  async end(how: "commit" | "rollback"): Promise<void> {
    const ending = this.query(how, []);
    this.#ended = true;
    let sound = false;
    try {
      await ending;
      sound = true;
    } finally {
      this.client.release(!sound);
      this.client.off("error", this.#onError);
    }
  }

  async #send(): Promise<readonly Result[]> {
    const message = { text: this.#waiting.join(";\n"), types };
    this.#waiting = [];
    this.#next = undefined;
    const reply = await this.answered(this.#lost ? Promise.reject(this.#lost) : this.client.query(message));
    return (Array.isArray(reply) ? reply : [reply]) as Result[];
  }

  #literal(value: SqlValue | undefined): string {
    return value === null || value === undefined ? "null" : this.client.escapeLiteral(String(value));
  }
}

/** Resolves once the promise jobs that are ready have run, and with them every query that can be made at once. */
function endOfTurn(): Promise<void> {
  return new Promise((resolve) => process.nextTick(resolve));
}
