import type { Runtime } from "@sprag/core";

/** When a queue last moved, as the runtime's elapsed time. */
export interface Progress {
  at: number;
}

/** A time by which the server must have answered. Several waits in a row may share one. */
export class Deadline {
  readonly #from: number;

  /** In a queue, the time counts from its latest `progress`: one that is long is no sign of a failure. */
  constructor(
    private readonly runtime: Runtime,
    private readonly ms: number,
    private readonly progress?: Progress,
  ) {
    this.#from = runtime.elapsed();
  }

  /** Settles as `promise` does, or rejects when the time is up. */
  meet<T>(promise: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      let cancel: () => void;
      const wait = (until: number) => {
        cancel = this.runtime.later(Math.max(0, until - this.runtime.elapsed()), () => {
          if (this.#at > until) return wait(this.#at);
          reject(
            new Error(
              `no answer came in ${this.ms} ms, so the server is out of reach or the scope is locked`,
            ),
          );
        });
      };
      wait(this.#at);
      promise.then(resolve, reject).finally(() => cancel());
    });
  }

  get #at(): number {
    return Math.max(this.#from, this.progress?.at ?? this.#from) + this.ms;
  }
}
