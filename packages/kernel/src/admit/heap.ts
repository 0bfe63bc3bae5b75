/** A binary heap of small integers, least priority first. Priorities are read from the caller's array. */
export class Heap {
  private readonly items: Int32Array;
  private length = 0;

  constructor(private readonly priorities: Float64Array) {
    this.items = new Int32Array(priorities.length);
  }

  get top(): number | undefined {
    return this.length > 0 ? this.items[0] : undefined;
  }

  clear(): void {
    this.length = 0;
  }

  /** Call `order` after the last one. */
  add(item: number): void {
    this.items[this.length++] = item;
  }

  order(): void {
    for (let at = (this.length >> 1) - 1; at >= 0; at--) this.sink(at);
  }

  /** Call this when the top's priority has risen. An infinite priority removes it. */
  settleTop(): void {
    if (this.priorityAt(0) === Number.POSITIVE_INFINITY) this.items[0] = this.items[--this.length] ?? 0;
    this.sink(0);
  }

  private sink(from: number): void {
    const { items, length } = this;
    const item = items[from] ?? 0;
    const priority = this.priorityAt(from);
    let at = from;
    for (let child = 2 * at + 1; child < length; child = 2 * at + 1) {
      if (child + 1 < length && this.priorityAt(child + 1) < this.priorityAt(child)) child++;
      if (this.priorityAt(child) >= priority) break;
      items[at] = items[child] ?? 0;
      at = child;
    }
    items[at] = item;
  }

  private priorityAt(at: number): number {
    return this.priorities[this.items[at] ?? 0] ?? 0;
  }
}
