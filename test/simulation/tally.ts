/** Counts named `group.name`, added up over many runs. */
export class Tally {
  readonly counts: Record<string, number> = {};

  add(counts: Readonly<Record<string, number>>): void {
    for (const [name, count] of Object.entries(counts)) this.counts[name] = (this.counts[name] ?? 0) + count;
  }

  /** One line for each group. */
  toString(): string {
    const groups = new Map<string, string[]>();
    for (const key of Object.keys(this.counts).sort()) {
      const [group, name] = key.split(".");
      groups.set(group, [...(groups.get(group) ?? []), `${name} ${this.counts[key]}`]);
    }
    return [...groups].map(([group, items]) => `${group.padEnd(14)}${items.join(", ")}`).join("\n");
  }
}
