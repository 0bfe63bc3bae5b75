/** Works through each mission's items in order, and through several missions at once. Items may be added at any time. */
export class MissionQueues<Item extends object> {
  readonly #queues = new Map<string, Item[]>();
  readonly #running = new Map<string, Promise<void>>();

  /** `work` must not reject. */
  constructor(
    private readonly atOnce: number,
    private readonly work: (item: Item) => Promise<void>,
  ) {}

  /** Whether an item of another mission would start at once. */
  get hasRoom(): boolean {
    return this.#running.size < this.atOnce;
  }

  add(mission: string, item: Item): void {
    if (!this.#queues.get(mission)?.push(item)) this.#queues.set(mission, [item]);
    this.#start();
  }

  /** Resolves once every item has been worked through. */
  async idle(): Promise<void> {
    while (this.#running.size > 0) await Promise.all(this.#running.values());
  }

  #start(): void {
    for (const [mission, queue] of this.#queues) {
      if (!this.hasRoom) return;
      if (!this.#running.has(mission)) this.#running.set(mission, this.#drain(mission, queue));
    }
  }

  async #drain(mission: string, queue: Item[]): Promise<void> {
    for (let item = queue.shift(); item; item = queue.shift()) await this.work(item);
    this.#queues.delete(mission);
    this.#running.delete(mission);
    this.#start();
  }
}
