import type { Runtime } from "@sprag/core";

/** The calls that want one fingerprint or target, in order, and when the first of them became so. */
interface Line {
  readonly turns: Set<Turn>;
  movedAt: number;
}

const NEW_IN_A_ROW = 8;

/**
 * Lets one process's calls on a target take turns, in the order in which they came, so that each reads the target
 * once. It only saves work: the ledger is what keeps calls apart.
 */
export class TargetQueue {
  readonly lines = new Map<string, Line>();

  #newInARow = 0;

  constructor(readonly runtime: Runtime) {}

  /** Where call after call is on a new target, a look before each costs more than a wasted read now and then. */
  get expectsNewTargets(): boolean {
    return this.#newInARow >= NEW_IN_A_ROW;
  }

  noteLook(isNew: boolean): void {
    this.#newInARow = isNew ? this.#newInARow + 1 : 0;
  }
}

const firstIn = ({ turns }: Line): Turn | undefined => turns.values().next().value;

/** One call's place in the line of each thing that it will hold. */
export class Turn {
  #lines: (readonly [name: string, Line])[];
  #wake: AbortController | undefined;

  constructor(
    private readonly queue: TargetQueue,
    names: readonly string[],
    readonly attemptId: string,
  ) {
    this.#lines = names.map((name) => {
      const line = queue.lines.get(name) ?? { turns: new Set(), movedAt: 0 };
      queue.lines.set(name, line);
      line.turns.add(this);
      return [name, line];
    });
  }

  get isWaiting(): boolean {
    return this.#lines.some(([, line]) => firstIn(line) !== this);
  }

  /**
   * Waits until the call is first, for as long as its lines keep moving. Where one has stood still for `patienceMs`,
   * or `signal` aborts, the call leaves them all, and this gives the id of the attempt that was in its way.
   */
  async wait(patienceMs: number, signal: AbortSignal | undefined): Promise<string | undefined> {
    const { runtime } = this.queue;
    const cameAt = runtime.elapsed();
    for (;;) {
      const [, line] = this.#lines.find(([, other]) => firstIn(other) !== this) ?? [];
      if (!line) return undefined;
      const leftMs = Math.max(cameAt, line.movedAt) + patienceMs - runtime.elapsed();
      if (leftMs <= 0 || signal?.aborted) {
        const ahead = firstIn(line)?.attemptId;
        this.leave();
        return ahead;
      }
      this.#wake = new AbortController();
      await runtime.sleep(leftMs, signal ? AbortSignal.any([signal, this.#wake.signal]) : this.#wake.signal);
    }
  }

  /** Lets the next call go ahead. Leaving twice changes nothing. */
  leave(): void {
    for (const [name, line] of this.#lines) {
      const wasFirst = firstIn(line) === this;
      line.turns.delete(this);
      const next = firstIn(line);
      if (!next) this.queue.lines.delete(name);
      else if (wasFirst) {
        line.movedAt = this.queue.runtime.elapsed();
        next.#wake?.abort();
      }
    }
    this.#lines = [];
  }
}
