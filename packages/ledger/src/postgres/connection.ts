import type { About, Connection, SqlValue } from "../dialect.js";
import { firstPipeline, pipeline, type Statement, statementOf } from "./pipeline.js";
import type { PostgresClient } from "./pool.js";

/** A sequence of statements in a transaction. Those of different lanes may run in any order. */
export interface Lane extends Required<Pick<Connection, "defer">> {
  query(text: string, parameters: readonly SqlValue[], about?: About): Promise<unknown[]>;
}

/**
 * One transaction on a client of the pool. Statements collect until one's rows are awaited, and then travel in one
 * round trip: the opening goes with the first read, reads made together go together, and writes go with the next
 * read or the commit.
 */
export class PostgresConnection {
  readonly #lanes: Statement[][] = [];
  #begun = false;
  #ending: Statement | undefined;
  /** The round trip that the waiting statements will go in, once somebody wants their rows. */
  #next: Promise<void> | undefined;
  /** The latest round trip. Each waits for the one before, so that one failure fails all that follow. */
  #last: Promise<void> = Promise.resolve();
  #lost: Error | undefined;
  // With no listener, a connection that breaks between two queries would end the process.
  readonly #onError = (error: Error) => {
    this.#lost ??= error;
  };

  /** `answered` bounds the wait for one round trip, and words its failure. */
  constructor(
    private readonly client: PostgresClient,
    private readonly opening: readonly Statement[],
    private readonly prepare: boolean,
    private readonly answered: (reply: Promise<void>, isFirst: boolean) => Promise<void>,
  ) {
    client.on("error", this.#onError);
  }

  lane(): Lane {
    const waiting: Statement[] = [];
    this.#lanes.push(waiting);
    const add = (text: string, parameters: readonly SqlValue[]): Statement => {
      // By now the client may be in another caller's transaction.
      if (this.#ending) throw new Error("A statement came after its transaction had ended.");
      const statement = statementOf(text, parameters);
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
    this.#ending = statementOf(how);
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

  #send(): Promise<void> {
    const isFirst = !this.#begun;
    this.#begun = true;
    this.#next = undefined;
    const statements = [...(isFirst ? this.opening : []), ...this.#drain()];
    if (this.#ending) statements.push(this.#ending);
    const send = isFirst ? firstPipeline : pipeline;
    const reply = this.#lost ? Promise.reject(this.#lost) : send(this.client, statements, this.prepare);
    return this.answered(reply, isFirst);
  }

  /**
   * Takes every waiting statement, each lane's in its order. Equal statements of different lanes are put side by
   * side, so that a connection which keeps no plans still plans each once.
   */
  #drain(): Statement[] {
    const taken: Statement[] = [];
    for (const lane of this.#lanes) {
      while (lane[0]) {
        const { text } = lane[0];
        for (const other of this.#lanes)
          while (other[0]?.text === text) taken.push(other.shift() as Statement);
      }
    }
    return taken;
  }
}

/** Resolves once the promise jobs that are ready have run, and with them every query that can be made at once. */
function endOfTurn(): Promise<void> {
  return new Promise((resolve) => process.nextTick(resolve));
}
