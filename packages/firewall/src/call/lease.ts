import { type AttemptRecord, errorText, SpragError } from "@sprag/core";
import { attempts } from "@sprag/ledger";
import type { Engine } from "../engine/engine.js";
import type { Claimed } from "./claim.js";

/** Keeps an attempt's lease alive while its worker is, however long the tool takes. */
export class Lease {
  readonly #abort = new AbortController();
  /** It is kept beside the signal, which is costly to make. */
  #lost = false;
  #cancel: (() => void) | undefined;
  #released = false;
  #renewedAt: number;
  private readonly attempt: AttemptRecord;
  readonly #lengthMs: number;
  /** Set once the tool has been started under it. */
  isUsed = false;

  constructor(
    private readonly engine: Engine,
    { attempt, writtenAt }: Claimed,
  ) {
    this.attempt = attempt;
    this.#lengthMs = attempt.claim.leaseMs ?? engine.leaseMs;
    this.#renewedAt = writtenAt;
    this.#schedule();
  }

  /** Aborts when the attempt turns out to have been settled or taken by someone else. */
  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  /** Whether the attempt is still this worker's. After a long pause it asks the ledger, and may throw. */
  async confirm(): Promise<boolean> {
    if (this.engine.runtime.elapsed() - this.#renewedAt > this.#lengthMs / 2) await this.#renew();
    return !this.#lost;
  }

  release(): void {
    this.#released = true;
    this.#cancel?.();
  }

  #schedule(): void {
    const { engine } = this;
    if (this.#released || engine.closed || this.#lost) return;
    this.#cancel = engine.runtime.later(this.#lengthMs / 3, async () => {
      try {
        if (!engine.closed) await this.#renew();
      } catch (error) {
        // The next renewal may succeed. If none does, the lease lapses and the attempt is recovered.
        process.emitWarning(
          `The lease of ${this.attempt.id} was not renewed: ${errorText(error)}`,
          "SpragWarning",
        );
      }
      this.#schedule();
    });
  }

  async #renew(): Promise<void> {
    const { engine, attempt } = this;
    const startedAt = engine.runtime.elapsed();
    if (
      await engine.write(attempt.claim.scope, (tx) => attempts.renew(tx, attempt, tx.now + this.#lengthMs))
    ) {
      this.#renewedAt = startedAt;
    } else if (!this.#released) {
      this.#lost = true;
      this.#abort.abort(new SpragError("attempt_settled", `This worker has lost the attempt ${attempt.id}.`));
    }
  }
}
