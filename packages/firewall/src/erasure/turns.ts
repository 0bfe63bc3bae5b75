import type { Transaction } from "@sprag/ledger";
import type { Engine } from "../engine/engine.js";

/** After each transaction, calls get the lock for this many times as long as it had it. */
const PAUSE_FACTOR = 2.5;

/** Shares a scope's lock between an erasure and live calls. The erasure reads ahead while it is their turn. */
export class Turns {
  #nextAt = 0;

  constructor(
    private readonly engine: Engine,
    private readonly scope: string,
  ) {}

  async write<T>(work: (tx: Transaction) => Promise<T>): Promise<T> {
    const { runtime } = this.engine;
    await runtime.sleep(Math.max(0, this.#nextAt - runtime.elapsed()));
    let lockedAt = 0;
    const value = await this.engine.write(this.scope, (tx) => {
      lockedAt = runtime.elapsed();
      return work(tx);
    });
    const now = runtime.elapsed();
    this.#nextAt = now + (now - lockedAt) * PAUSE_FACTOR;
    return value;
  }
}
