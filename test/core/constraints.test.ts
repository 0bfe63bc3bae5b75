import { meets } from "@sprag/core";
import { compare } from "sprag/verifier";
import { expect, test } from "vitest";

const at = (time) => `2027-01-04T${time}`;
const span = (start, end) => ({ start: at(start), end: at(end) });

test.each([
  [5000, { min: 5000, max: 5000 }, true, true],
  [4999, { min: 5000 }, false, false],
  [5001, { max: 5000 }, false, false],
  [at("09:00:00.000Z"), { min: at("10:00+01:00") }, true, true],
  [at("09:00:00.000Z"), { equals: at("10:00+01:00") }, true, true],
  [{ a: 1, b: 2 }, { equals: { b: 2, a: 1 } }, true, true],
  ["b", { oneOf: ["a", "b"] }, true, true],
  ["c", { oneOf: ["a", 1] }, false, false],
  [span("09:00Z", "10:00Z"), { overlaps: span("09:59Z", "11:00Z") }, true, true],
  [span("09:00Z", "10:00Z"), { overlaps: span("10:00Z", "11:00Z") }, false, false],
  [span("09:00Z", "10:00Z"), { within: span("09:00Z", "10:00Z") }, true, true],
  [at("10:00Z"), { within: span("09:00Z", "10:00Z") }, false, false],
  ["/srv/app/a", { within: "/srv/app/" }, true, true],
  ["/srv/app2", { within: "/srv/app" }, false, false],
  [["a", "b"], { equals: ["a", "b"] }, true, true],
  // In doubt, a grant does not apply and a denial does.
  ["/srv/app/../etc", { within: "/srv/app" }, false, true],
  ["5000", { min: 1 }, false, true],
  [42, { equals: "42" }, false, true],
  [42, { oneOf: ["42"] }, false, true],
  [undefined, { max: 1 }, false, true],
  [["a", "z"], { oneOf: ["a", "b"] }, false, true],
])("%j against %j: a grant %s, a denial %s", (value, constraint, surely, possibly) => {
  const params = { outer: value === undefined ? {} : { inner: value } };
  const constraints = { "outer.inner": constraint };
  expect([meets(params, constraints, "surely"), meets(params, constraints, "possibly")]).toEqual([
    surely,
    possibly,
  ]);
});

test.each([
  [{ a: { b: 1 } }, { a: { b: 1, c: 2 }, d: 3 }, []],
  [[{ a: 1 }], [{ a: 1, b: 2 }], []],
  [null, null, []],
  [{ list: [1, { a: 2 }] }, { list: [1, { a: 3 }] }, [{ path: "list[1].a", expected: 2, observed: 3 }]],
  [[1], [1, 2], [{ path: "", expected: [1], observed: [1, 2] }]],
  [{ a: null }, {}, [{ path: "a", expected: null }]],
  [{ constructor: {} }, {}, [{ path: "constructor", expected: {} }]],
  [{}, null, [{ path: "", expected: {}, observed: null }]],
  [{ a: 1 }, { a: "1" }, [{ path: "a", expected: 1, observed: "1" }]],
])("read-back compares %j with %j", (expected, observed, differences) => {
  expect(compare(expected, observed)).toStrictEqual(differences);
});
