import type { Runtime } from "@sprag/core";

/** With more than one under way, this process and the server work at the same time. */
const BATCHES_AT_ONCE = 2;
const BATCH_SIZE = 16;
/** A batch that takes longer may be waiting for a lock or a silent server, and holds no other back. */
const HOLD_MS = 20;

/** Collects items into batches. When it is idle, an item goes at once. Batches grow only as the load does. */
export class Batcher<Item> {
  readonly #waiting: { readonly item: Item; readonly done: (batch: Promise<void>) => void }[] = [];
  #underWay = 0;
  #due = false;

  constructor(
    private readonly runtime: Runtime,
    private readonly run: (items: readonly Item[]) => Promise<void>,
  ) {}

  /** Settles as the item's batch does. */
  add(item: Item): Promise<void> {
    return new Promise((done) => {
      this.#waiting.push({ item, done });
      void this.#start();
    });
  }

  async #start(): Promise<void> {
    if (this.#due) return;
    this.#due = true;
    await this.runtime.sleep(0);
    this.#due = false;
    while (this.#waiting.length > 0 && this.#underWay < BATCHES_AT_ONCE) {
      const taken = this.#waiting.splice(0, BATCH_SIZE);
      const batch = this.run(taken.map(({ item }) => item));
      for (const { done } of taken) done(batch);
      void this.#hold(batch);
    }
  }

  async #hold(batch: Promise<void>): Promise<void> {
    this.#underWay++;
    await new Promise<void>((resolve) => {
      const cancel = this.runtime.later(HOLD_MS, resolve);
      void Promise.allSettled([batch]).then(cancel).then(resolve);
    });
    this.#underWay--;
    if (this.#waiting.length > 0) await this.#start();
  }
}
