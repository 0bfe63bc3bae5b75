import { digestOf, SpragError } from "@sprag/core";
import type { AnswerClaims } from "./answer.js";
import type { ReceiptClaims } from "./receipt.js";

/** Counts the attempts that each signed approval and grant has served. */
export class Uses {
  readonly #counts = new Map<string, number>();
  /** Only an `unknown` attempt is settled again, and that is no further use. */
  readonly #unknown = new Set<string>();

  /** `answers` are the receipt's own, verified. */
  add({ attemptId, status }: ReceiptClaims, answers: readonly AnswerClaims[]): void {
    const again = this.#unknown.delete(attemptId);
    if (status === "unknown") this.#unknown.add(attemptId);
    for (const answer of again ? [] : answers) {
      const key = digestOf(answer);
      const count = (this.#counts.get(key) ?? 0) + 1;
      this.#counts.set(key, count);
      if (count <= (answer.action === "grant" ? answer.maxUses : 1)) continue;
      throw new SpragError(
        "owner_unverified",
        `The receipt rests on an answer of ${JSON.stringify(answer.owner)} that earlier attempts had used up.`,
      );
    }
  }
}
