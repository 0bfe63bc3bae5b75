// Each file here drives one framework's real loop with a scripted model, behind the same two functions:
//   start(desk, turns) runs the model's turns of tool calls until they end or one pauses, and saves the state to disk;
//   resume(desk, answer) continues from what was saved. `answer.owner` is absent for a forged approval.
// Both give { paused, requests, results, prompt }: the ids of the requests that the pauses name, the tools' outputs, and
// the model's last input as text. toolsOf(desk) gives the governed tools.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { defineEffect, NotApplied } from "sprag";
import { currentAttempt } from "sprag/ai";
import { z } from "zod";

export const schema = z.object({ order: z.string(), cents: z.number() });

/** A shop in a file, so that executions are counted across processes. */
export function shopIn(folder, effectOptions = {}) {
  const log = join(folder, "refunds.log");
  const refunds = () =>
    existsSync(log)
      ? readFileSync(log, "utf8")
          .trim()
          .split("\n")
          .map((line) => JSON.parse(line))
      : [];
  const refund = defineEffect({
    type: "payment.refund",
    params: schema,
    target: ({ order }) => `order/${order}`,
    read: ({ order }) => refunds().filter((made) => made.order === order).length,
    expect: (_, before) => before + 1,
    // So that nothing but the adapter's key can keep a second resume from running it again.
    onRepeat: "run",
    ...effectOptions,
  });
  const rules = [
    { name: "small", effect: refund, action: "allow", when: ({ params }) => params.cents <= 5000 },
  ];
  return {
    folder,
    refunds,
    options: { effects: [refund], policy: { rules } },
    spec: { effect: refund, context: { mission: "ticket-7" } },
    async execute({ order, cents }) {
      if (order === "declined") throw new NotApplied("Declined.");
      if (order === "timeout") throw new Error("ETIMEDOUT");
      appendFileSync(log, `${JSON.stringify({ order, cents, key: currentAttempt().idempotencyKey })}\n`);
      return { refunded: cents };
    },
  };
}
