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

/** How a job's work ended. `tell` passes that on, and is called only once the shared commit is durable. */
export interface Ending {
  readonly failure?: { readonly error: unknown };
  tell(): void;
}

export async function runJob({ work, resolve, reject }: Job, connection: Connection): Promise<Ending> {
  try {
    const value = await work(connection);
    return { tell: () => resolve(value) };
  } catch (error) {
    return { failure: { error }, tell: () => reject(error) };
  }
}
