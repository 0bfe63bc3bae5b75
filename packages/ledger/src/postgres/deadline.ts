import type { Runtime } from "@sprag/core";

/** A time by which the server must have answered. Several waits in a row may share one. */
export class Deadline {
  readonly #at: number;

  constructor(
    private readonly runtime: Runtime,
    private readonly ms: number,
  ) {
    this.#at = runtime.elapsed() + ms;
  }

  /** Settles as `promise` does, or rejects when the time is up. */
  meet<T>(promise: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const cancel = this.runtime.later(Math.max(0, this.#at - this.runtime.elapsed()), () =>
        reject(
          new Error(`no answer came in ${this.ms} ms, so the server is out of reach or the scope is locked`),
        ),
      );
      promise.then(resolve, reject).finally(cancel);
    });
  }
}
