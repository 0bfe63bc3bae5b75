import { limits, openLedger } from "@sprag/ledger";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { freshStore } from "../support/stores.js";

const step = fc.record({
  // The clock may step back, and a new policy may change the window.
  advanceMs: fc.integer({ min: -5, max: 20 }),
  windowMs: fc.constantFrom(10, 30, 30, 30, undefined),
  key: fc.constantFrom("a", "b"),
  amount: fc.oneof(fc.nat(9), fc.constant(2 ** 40)),
  corrects: fc.option(fc.nat(), { nil: undefined, freq: 2 }),
});

test("running totals agree with adding up every entry", async () => {
  const ledger = await openLedger((await freshStore()).store);
  onTestFinished(() => ledger.close());
  let runs = 0;

  async function agrees(steps) {
    const scope = `run-${runs++}`;
    const entries = [];
    let now = 1000;
    for (const { advanceMs, windowMs, key, amount, corrects } of steps) {
      now += advanceMs;
      const window = { name: "limit", key, windowMs };
      const inside = entries
        .filter((entry) => entry.key === key && entry.at > now - (windowMs ?? Number.POSITIVE_INFINITY))
        .sort((left, right) => left.at - right.at);
      const sumUpTo = (at) => inside.reduce((sum, entry) => sum + (entry.at <= at ? entry.amount : 0), 0);
      const freeing = inside.find(({ at }) => sumUpTo(at) >= amount + 1);

      const work = async (tx) => {
        const { used, ahead } = await limits.used(tx, window);
        expect(used).toBe(sumUpTo(Number.POSITIVE_INFINITY));
        expect(await limits.freedAt(tx, window, amount + 1)).toBe(
          windowMs && freeing && freeing.at + windowMs,
        );
        const earlier = entries[corrects % entries.length];
        if (earlier) return limits.correct(tx, Object.assign(earlier, { amount }));
        const attemptId = `att_${entries.length}`;
        entries.push({ name: "limit", key, at: now, attemptId, amount });
        return limits.reserve(tx, { ...window, amount, used, ahead }, attemptId);
      };
      await ledger.write(scope, work, () => now);
    }
  }
  await fc.assert(fc.asyncProperty(fc.array(step, { minLength: 20, maxLength: 30 }), agrees), {
    seed: 5,
    numRuns: 15,
  });
});
