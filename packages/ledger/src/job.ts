import { SpragError } from "@sprag/core";
import type { Connection, Task } from "./dialect.js";

/** A transaction's work, while it waits for a transaction that it may share. */
export interface Job {
  readonly work: Task<unknown>;
  readonly resolve: (value: unknown) => void;
  readonly reject: (error: unknown) => void;
}

/** Hands `work` to `enqueue` as a job, and settles as that job is settled. */
export function asJob<T>(work: Task<T>, enqueue: (job: Job) => void): Promise<T> {
  return new Promise((resolve, reject) => enqueue({ work, resolve: resolve as Job["resolve"], reject }));
}

/** Work has ended, and then the store failed. Its commit may have landed, so it carries the value that the work gave. */
export class UnconfirmedCommit<T> extends SpragError {
  readonly #value: T;

  constructor(cause: SpragError, value: T) {
    super("store_unavailable", cause.message, { cause });
    this.#value = value;
  }

  get value(): T {
    return this.#value;
  }
}

/** How a job's work ended. */
export type Ending = { readonly value: unknown } | { readonly error: unknown };

export function runJob({ work }: Job, connection: Connection): Promise<Ending> {
  return work(connection).then(
    (value) => ({ value }),
    (error) => ({ error }),
  );
}

/** Tells a job how its work ended. It is called only once the commit is durable. */
export function tell({ resolve, reject }: Job, ending: Ending): void {
  if ("error" in ending) reject(ending.error);
  else resolve(ending.value);
}

/** How a job ends when its transaction fails. `ending` is what its work had come to by then. */
export function failedWith(error: unknown, ending: Ending | undefined): Ending {
  const mayHaveLanded =
    ending && "value" in ending && error instanceof SpragError && error.code === "store_unavailable";
  return { error: mayHaveLanded ? new UnconfirmedCommit(error, ending.value) : error };
}
