import { Random } from "../simulation/random.js";
import { World } from "../simulation/world.js";

/** Real time. No seed can replay it, because the kernel does the scheduling. */
export class RealWorld extends World {
  readonly #timers = new Set<NodeJS.Timeout>();
  #stopped = false;

  constructor() {
    super(new Random(Date.now()), () => 0.6);
  }

  get now(): number {
    return Date.now();
  }

  /** The ledger's events carry the same clock. */
  tick(): number {
    return this.now;
  }

  after(ms: number, run: () => void): void {
    if (this.#stopped) return;
    const timer = setTimeout(() => this.#timers.delete(timer) && run(), ms);
    this.#timers.add(timer);
  }

  /** Runs no timer from now on. */
  stop(): void {
    this.faulty = false;
    this.#stopped = true;
    for (const timer of this.#timers) clearTimeout(timer);
  }
}
