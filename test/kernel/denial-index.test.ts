import { fingerprintOf, matchesType, meets } from "@sprag/core";
import {
  ANY_TERM,
  covers,
  keysOfCover,
  keysOfCovered,
  keysToFile,
  keysToLookUp,
  placeOf,
  searchOf,
} from "@sprag/kernel";
import fc from "fast-check";
import { expect, test } from "vitest";
import { isNearMiss } from "../../packages/kernel/src/facts/denial-reach.js";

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
    fc.property(effects, effects, fc.constantFrom(undefined, "target"), (denied, asked, cover) => {
      const denial = { effect: denied, cover, mission: "m" };
      const { all, newest } = keysToLookUp(asked, "m");
      const foundUnder = (keys) => keysToFile(denial).some((key) => keys.includes(key));
      if (covers(denial, asked) && ++seen.covered) expect(foundUnder(all)).toBe(true);
      // A new denial finds the open requests that it ends the other way round.
      if (covers(denial, asked))
        expect(keysOfCover(denial).some((key) => keysOfCovered(asked).includes(key))).toBe(true);
      if (isNearMiss(denied, asked) && ++seen.near) expect(foundUnder([...all, ...newest])).toBe(true);
    }),
    { seed: 5, numRuns: 5000 },
  );
  expect(Math.min(seen.covered, seen.near)).toBeGreaterThan(500);
});

test("the index finds every grant and denial whose constraints some params meet", () => {
  const morning = { start: "2027-01-01T00:00:00Z", end: "2027-01-01T00:00:09Z" };
  const scalar = fc.constantFrom(
    0,
    1,
    1.5,
    -2,
    7,
    "1",
    "a",
    "/x",
    "/x/y",
    "/xy",
    true,
    null,
    { a: 1, b: 2 },
    { b: 2, a: 1 },
    morning,
    { start: "2026-01-01T00:00:00Z", end: "2028-01-01T00:00:00Z" },
    "2027-01-01T00:00:00Z",
    "2027-01-01T01:00:00+01:00",
    "2027-06-01T00:00:00Z",
  );
  const limit = fc.constantFrom(0, 1, 1.25, -2, 7, "2027-01-01T00:00:00Z", "2027-03-01T00:00:00Z");
  const constraint = fc.oneof(
    fc.record({ equals: scalar }),
    fc.record({ oneOf: fc.array(scalar, { minLength: 1, maxLength: 3 }) }),
    fc.record({ within: fc.constantFrom("/", "/x", "/x/") }),
    fc.record({ min: limit }),
    fc.record({ max: limit }),
    fc.record({ min: limit, max: limit }),
    fc.record({ within: fc.constant(morning) }),
    fc.record({ overlaps: fc.constant(morning) }),
  );
  const some = (value) => fc.record({ p: value, q: value }, { requiredKeys: [] });
  let met = 0;
  fc.assert(
    fc.property(
      some(constraint),
      some(fc.oneof(scalar, scalar, fc.array(scalar, { maxLength: 2 }))),
      fc.constantFrom("surely", "possibly"),
      (constraints, params, reading) => {
        if (!meets(params, constraints, reading)) return;
        met++;
        const { shelf, terms, bound = 0 } = placeOf(constraints);
        const search = searchOf(shelf, params, reading);
        const filedUnder = reading === "possibly" ? [ANY_TERM, ...terms] : terms;
        expect(search.terms.some((term) => filedUnder.includes(term))).toBe(true);
        expect(bound).toBeGreaterThanOrEqual(search.from);
      },
    ),
    { seed: 7, numRuns: 20_000 },
  );
  expect(met).toBeGreaterThan(2000);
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
