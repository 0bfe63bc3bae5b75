/**
 * Lets one of a process's calls at a time try to claim a hold. Once one has, the others' reads are out of date, and
 * they start again without a transaction to tell them so. It only saves work: the ledger is what keeps them apart.
 */
export class Contest {
  /** How the try that is under way on each hold ends. */
  readonly #tries = new Map<string, Promise<"claimed" | "free" | "failed">>();

  /** Runs `transact`, or returns `undefined` if another call claims one of `holds` first. */
  async enter<T>(
    holds: readonly string[],
    transact: () => Promise<T>,
    claims: (result: T) => boolean,
  ): Promise<T | undefined> {
    const rival = () => holds.map((hold) => this.#tries.get(hold)).find((other) => other !== undefined);
    for (let other = rival(); other; other = rival()) {
      const end = await other;
      if (end === "claimed") return undefined;
      // When the store is failing, calls find that out together, and not one time-out after another.
      if (end === "failed") return transact();
    }
    const result = transact().finally(() => {
      for (const hold of holds) this.#tries.delete(hold);
    });
    const end = result.then(
      (value) => (claims(value) ? "claimed" : "free"),
      () => "failed" as const,
    );
    for (const hold of holds) this.#tries.set(hold, end);
    return result;
  }
}
