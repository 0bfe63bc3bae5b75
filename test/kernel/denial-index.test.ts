import { fingerprintOf, matchesType } from "@sprag/core";
import { covers, keysToFile, keysToLookUp } from "@sprag/kernel";
import fc from "fast-check";
import { expect, test } from "vitest";
import { isNearMiss } from "../../packages/kernel/src/facts/denial-index.js";

const effects = fc
  .record({
    type: fc.constantFrom("a", "b"),
    path: fc.constantFrom("/", "/x", "/x/y", "/x/y/z", "/xy"),
    n: fc.integer({ min: 0, max: 1 }),
    isPath: fc.boolean(),
    prefixes: fc.subarray(["", "file:"]),
  })
  .map(({ type, path, n, isPath, prefixes }) => ({
    type,
    params: { path, n },
    fingerprint: fingerprintOf(type, { path, n }),
    targets: prefixes.map((prefix) => prefix + path),
    ...(isPath && { extents: [{ at: ["path"], kind: "path" }] }),
  }));

// The ledger loads only the denials that share a key with the call. One that it missed would be a lost "no".
test("the index finds every denial that covers an effect, or is near it", () => {
  const seen = { covered: 0, near: 0 };
  fc.assert(
    fc.property(
      effects,
      effects,
      fc.constantFrom(undefined, "target", { n: { min: 1 } }),
      (denied, asked, cover) => {
        const denial = { effect: denied, cover };
        const { all, newest } = keysToLookUp(asked);
        const foundUnder = (keys) => keysToFile(denial).some((key) => keys.includes(key));
        if (covers(denial, asked) && ++seen.covered) expect(foundUnder(all)).toBe(true);
        if (isNearMiss(denial, asked) && ++seen.near) expect(foundUnder([...all, ...newest])).toBe(true);
      },
    ),
    { seed: 5, numRuns: 5000 },
  );
  expect(Math.min(seen.covered, seen.near)).toBeGreaterThan(500);
});

test("a glob agrees with the regular expression that it stands for", () => {
  const text = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 6 });
  fc.assert(
    fc.property(text("a", "b", ".", "*"), text("a", "b", "."), (pattern, type) => {
      const model = new RegExp(`^${pattern.replaceAll(".", "\\.").replaceAll("*", ".*")}$`);
      expect(matchesType(pattern, type)).toBe(model.test(type));
    }),
    { seed: 6, numRuns: 3000 },
  );
});
