import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { canonicalJson, captureJson, freezeJson, portableSha256, sha256Hex } from "@sprag/core";
import canonicalize from "canonicalize";
import fc from "fast-check";
import { expect, test } from "vitest";
import { sharedData } from "../support/shared-data.js";

test("canonical JSON gives the bytes of the RFC 8785 vectors", (context) => {
  const folder = sharedData(context, "jcs");
  const names = readdirSync(join(folder, "input"));
  expect(names).toHaveLength(6);
  for (const name of names) {
    const input = JSON.parse(readFileSync(join(folder, "input", name), "utf8"));
    expect(Buffer.from(canonicalJson(freezeJson(input))), name).toEqual(
      readFileSync(join(folder, "output", name)),
    );
  }
});

test("canonical JSON is what the canonicalize package writes", () => {
  const json = fc.oneof(
    fc.jsonValue({ stringUnit: "binary" }),
    fc.dictionary(
      fc.oneof(fc.nat(20).map(String), fc.string()),
      fc.option(fc.double({ noNaN: true, noDefaultInfinity: true }), { nil: undefined }),
    ),
  );
  fc.assert(
    fc.property(json, (value) => canonicalJson(value) === canonicalize(value)),
    { seed: 8785, numRuns: 500 },
  );
  const odd = { at: new Date(0), list: [undefined, -0, 1e21], '"\\\n\u007f': "\u2028" };
  expect(canonicalJson(odd)).toBe(canonicalize(odd));
  for (const value of [Number.NaN, [Number.POSITIVE_INFINITY], "\ud800", { "\udc00": 1 }, 1n, { run() {} }])
    expect(() => canonicalJson(value)).toThrow(TypeError);
});

test("only a frozen copy is spared a second check, and not what a caller froze", () => {
  const copy = freezeJson({ order: { cents: 1 } });
  expect(freezeJson(copy)).toBe(copy);
  const order = { cents: 1 };
  const shallow = freezeJson(Object.freeze({ order }));
  order.cents = 2;
  expect(shallow).toEqual(copy);
});

test("a frozen copy is the value that its canonical form stands for", () => {
  const json = fc
    .jsonValue({ stringUnit: "grapheme" })
    .filter((value) => !JSON.stringify(value).includes("__proto__"));
  fc.assert(
    fc.property(json, (value) => {
      const copy = freezeJson(value);
      expect(copy).toEqual(JSON.parse(canonicalJson(copy)));
      expect(canonicalJson(copy)).toBe(canonicalJson(value));
    }),
    { seed: 8785, numRuns: 300 },
  );
  expect(freezeJson([-0])).toEqual([0]);
});

test("the native and the portable SHA-256 agree", () => {
  fc.assert(
    fc.property(fc.string({ unit: "binary", maxLength: 300 }), (text) => {
      const digest = createHash("sha256").update(text).digest("hex");
      expect([sha256Hex(text), portableSha256(text)]).toEqual([digest, digest]);
    }),
    { seed: 256, numRuns: 100 },
  );
});

test("a captured state takes rows and dates as JSON does, and keeps or names what JSON would empty", () => {
  class Row {
    id = 1;
    at = new Date(0);
    save = () => {};
  }
  expect(captureJson([new Row(), undefined])).toEqual([{ id: 1, at: "1970-01-01T00:00:00.000Z" }, null]);
  expect(captureJson({ tags: new Set(["a"]), order: Promise.resolve() })).toEqual({
    tags: ["a"],
    order: "[a promise]",
  });
});
