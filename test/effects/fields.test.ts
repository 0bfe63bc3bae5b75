import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { defineEffect, field } from "sprag";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { scratchFolder } from "../support/stores.js";

const effectOf = (schema, value) =>
  defineEffect({ type: "t", params: z.object({ value: schema }) })({ value });
const hosts = field.alias({ prod: "db-1", "db-2": ["staging", "stage"] });

test.each([
  [
    field.instant(),
    "2027-01-04T08:10:00.000Z",
    ["2027-01-04T09:10+01:00", "2027-01-04t08:10:00.000000z", "2027-01-03T23:40:00-08:30"],
  ],
  [
    field.interval(),
    { start: "2027-01-04T08:00:00.000Z", end: "2027-01-04T09:00:00.000Z" },
    [{ end: "2027-01-04T11:00+02:00", start: "2027-01-04T08:00Z" }],
  ],
  [
    field.money(),
    { currency: "USD", minor: 1010 },
    ["10.10 USD", "usd 10.1", { amount: 10.1, currency: "usd" }, { amount: "10.1000", currency: "USD" }],
  ],
  [field.money(), { currency: "JPY", minor: 500 }, ["500 JPY", "500.00JPY"]],
  [field.money(), { currency: "KWD", minor: 1250 }, ["1.250 KWD", "1.25 KWD"]],
  [
    field.money({ currency: "EUR" }),
    { currency: "EUR", minor: 1999 },
    ["19.99", { minor: 1999 }, { amount: 19.99 }],
  ],
  [field.email(), "ana+x@xn--bcher-kva.example", [" Ana+X@Bücher.Example ", "ana+x@XN--BCHER-KVA.example."]],
  [field.url(), "https://example.com/a~/%2F?q=%C3%A9", ["HTTPS://Example.COM.:443/x/../%61%7e/%2f?q=é#top"]],
  [field.url(), "http://127.0.0.1/", ["http://0x7f.1:80?", "http://2130706433/#"]],
  [field.set(field.email()), ["a@x.io", "b@x.io"], [["B@x.io", "a@x.io", "b@X.io"]]],
  [
    field.set(z.object({ a: z.number(), b: z.number().optional() })),
    [{ a: 1 }, { a: 2, b: 1 }],
    [[{ b: 1, a: 2 }, { a: 1 }, { a: 1 }]],
  ],
  [hosts, "db-1", ["prod"]],
  [hosts, "db-2", ["staging", "stage"]],
])("equal things are equal: %#", (schema, parsed, spellings) => {
  const effect = effectOf(schema, parsed);
  expect(effect.params).toEqual({ value: parsed });
  for (const spelling of spellings) expect(effectOf(schema, spelling)).toEqual(effect);
});

test.each([
  [field.instant(), "2027-01-04T09:10:00", "has no time zone"],
  [field.instant(), "2027-01-04", "real date and time"],
  [field.instant(), "2027-02-30T00:00Z", "real date and time"],
  [field.instant(), "2027-01-04T09:10:00.0001Z", "millisecond"],
  [field.instant(), "01/02/2027 09:00Z", "real date and time"],
  [field.interval(), { start: "2027-01-04T09:00Z", end: "2027-01-04T10:00+01:00" }, "must end after"],
  [field.money(), 12, "must be like"],
  [field.money(), "12.50", "currency"],
  [field.money(), "$12.50", "currency"],
  [field.money(), "12.505 USD", "at most 2 decimals"],
  [field.money(), "1.000 EUR", "at most 2 decimals"],
  [field.money(), "1,000 USD", "no grouping"],
  [field.money(), "-5 USD", "not negative"],
  [field.money(), "USD 5 EUR", "exact amount"],
  [field.money(), { amount: 0.1 + 0.2, currency: "USD" }, "exact amount"],
  [field.money(), "99999999999999999 USD", "exact amount"],
  [field.money({ currency: "EUR" }), "5 USD", "must be in EUR"],
  [field.email(), "Ana <ana@example.com>", "one bare email"],
  [field.email(), "a@x.io, b@x.io", "one bare email"],
  [field.email(), "a@x.io\r\nBcc: eve", "one bare email"],
  [field.email(), "a@x.\nio", "one bare email"],
  [field.url(), "example.com/page", "absolute URL"],
  [field.url(), "https://bank.example@evil.example/", "user name or password"],
  [hosts, "prdo", 'Did you mean "prod"'],
  [hosts, "constructor", "not a known name"],
])("ambiguous input is refused by name: %#", (schema, value, message) => {
  expect(effectOf(schema, value).problems).toEqual([
    { field: "value", message: expect.stringContaining(message) },
  ]);
});

describe("path", () => {
  function tree() {
    const root = scratchFolder();
    const base = join(root, "base");
    mkdirSync(join(base, "a/b"), { recursive: true });
    mkdirSync(join(root, "base-sibling"));
    writeFileSync(join(base, "a/file"), "");
    const links = {
      deep: "a/b",
      out: "../base-sibling",
      dangling: "../base-sibling/new",
      later: "a/new",
      loop: "loop",
    };
    for (const [name, target] of Object.entries(links)) symlinkSync(target, join(base, name));
    symlinkSync(base, join(root, "alias"));
    return { root, base, parse: (path) => effectOf(field.path({ base: join(root, "alias") }), path) };
  }

  test.each([
    ["./a//b/../file", "a/file"],
    ["deep/new/newer", "a/b/new/newer"],
    ["deep/../file", "a/file"],
    ["missing/../deep/x", "a/b/x"],
    ["later", "a/new"],
    ["../alias/a/", "a"],
    [".", ""],
    ...[" a ", "a\u00a0b", "a\u202fb", "caf\u00e9", "cafe\u0301", "a\\b", "~x"].map((name) => [name, name]),
  ])("%j is the file %j", (path, reached) => {
    const { base, parse } = tree();
    expect(parse(path)).toMatchObject({
      params: { value: join(base, reached) },
      extents: [{ at: ["value"], kind: "path" }],
    });
  });

  test.each([
    ["out/not/there/yet", "leads outside"],
    ["dangling", "leads outside"],
    ["missing/../out/x", "leads outside"],
    ["../base-sibling/x", "leads outside"],
    ["/", "leads outside"],
    ["loop", "too many symbolic links"],
    ["~/notes", "only some tools expand"],
    ["a\0b", "NUL"],
    ["", "1 to 4096"],
  ])("%j is refused", (path, message) => {
    expect(tree().parse(path).problems).toEqual([
      { field: "value", message: expect.stringContaining(message) },
    ]);
  });
});

test("an effect says where its intervals are, under any wrapper", () => {
  const slot = { start: "2027-01-04T08:00:00.000Z", end: "2027-01-04T09:00:00.000Z" };
  const schema = z.array(
    z.union([z.number(), z.object({ slot: field.interval().describe("when").optional() })]),
  );
  expect(effectOf(schema, [1, { slot }]).extents).toEqual([{ at: ["value", 1, "slot"], kind: "interval" }]);
  expect(effectOf(z.object({ start: z.string(), end: z.string() }), slot).extents).toBeUndefined();
});

test("a multiset ignores order, and counts repeats", () => {
  const order = defineEffect({
    type: "order",
    params: z.object({ items: field.multiset(z.object({ sku: z.string() })) }),
  });
  const of = (...skus) => order({ items: skus.map((sku) => ({ sku })) });
  expect(of("b", "a", "b").params.items).toEqual([{ sku: "a" }, { sku: "b" }, { sku: "b" }]);
  expect(of("b", "a", "b").fingerprint).toBe(of("b", "b", "a").fingerprint);
  expect(of("b", "a", "b").fingerprint).not.toBe(of("b", "a").fingerprint);
});
