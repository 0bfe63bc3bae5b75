import { Random } from "./random.js";
import { type Fault, World } from "./world.js";

/** Far more than any history needs. One that gets here is going round in circles. */
const MAX_STEPS = 200_000;

const SILENT_TARGET = { target_refuses: 1.5, target_drops: 2, target_applies_late: 2.5, target_pretends: 6 };

/** Simulated time. Only one task runs at once, in an order that the seed fixes. */
export class Scheduler extends World {
  readonly #tasks: { at: number; run: () => void }[] = [];
  #now = Date.UTC(2030, 0, 1);
  #ticks = 0;

  constructor(seed: number) {
    const random = new Random(seed);
    // Each history leaves some faults out and stresses others, since one fault can hide another's damage.
    const mixed = () => random.pick([0, 0, 0.5, 1, 3]);
    // In some, only the target is at fault, and badly, so that unknown attempts pile up on it.
    const silent = (fault: Fault) => SILENT_TARGET[fault] ?? 0;
    super(random, random.chance(0.3) ? silent : mixed);
  }

  get now(): number {
    return this.#now;
  }

  tick(): number {
    return ++this.#ticks;
  }

  after(ms: number, run: () => void): void {
    const at = this.#now + Math.ceil(ms);
    this.#tasks.splice(this.#tasks.findLastIndex((task) => task.at <= at) + 1, 0, { at, run });
  }

  /** Runs tasks until `work` ends, or until a check fails if `halting`. */
  async run(work: Promise<unknown>, { halting }: { halting: boolean }): Promise<void> {
    let ended = false;
    this.watch(work.finally(() => (ended = true)));
    for (let steps = 0; ; steps++) {
      // Lets every promise that the last task resolved run as far as it can.
      await new Promise(process.nextTick);
      if (ended || (halting && this.violation)) return;
      const task = this.#tasks.shift();
      if (!task || steps > MAX_STEPS) return this.check(false, "progress", "the history does not end");
      this.#now = task.at;
      task.run();
    }
  }
}
