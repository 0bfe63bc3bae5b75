import { copyParsed, effectOfParsed, freezeJson, jsonFormOf, toToolResult } from "@sprag/core";
import { expect, test } from "vitest";

class Money {
  cents = 5;
}
class Opaque {}
const cycle = {};
Object.assign(cycle, { a: cycle, b: cycle });

test.each([
  [new Date(0), "1970-01-01T00:00:00.000Z"],
  [2n ** 64n, "18446744073709551616"],
  [new URL("https://shop.example/a"), "https://shop.example/a"],
  [Buffer.from([255, 0]), "/wA="],
  [new Set([1n]), ["1"]],
  [new Map([["a", 1]]), [["a", 1]]],
  [new Money(), { cents: 5 }],
])("what a transform makes has a JSON form: %o", (value, json) => {
  expect(freezeJson(jsonFormOf({ list: [value] }))).toEqual({ list: [json] });
});

test.each([
  ["an instance that shows nothing", new Opaque(), "is a Opaque"],
  ["an invalid date", new Date(Number.NaN), "is a Date"],
  ["a cycle", cycle, "refers to itself"],
  ["deep nesting", JSON.parse(`${"[".repeat(5000)}${"]".repeat(5000)}`), "levels deep"],
  ["a key that is special", JSON.parse('{"__proto__":1}'), "treats specially"],
])("%s is still refused", (_, value, problem) => {
  expect(() => freezeJson(jsonFormOf(copyParsed({ value })))).toThrow(problem);
});

test("an effect's function cannot change what runs, and what it throws is not tried another way", () => {
  const args = { at: new Date(0) };
  effectOfParsed(args, ({ at }) => ({ year: at.setFullYear(2000) }));
  expect(args.at.getTime()).toBe(0);
  function refusesThePast({ at }) {
    if (at < new Date()) throw new Error("That is in the past.");
    return {};
  }
  expect(() => effectOfParsed(args, refusesThePast)).toThrow("past");
});

test("a stored result with isError is no success, whatever its reply was taken for", () => {
  const outcome = { status: "unverified", replayed: true, reply: "ok", result: { isError: true } };
  expect(toToolResult(outcome)).toMatchObject({
    isError: true,
    message: expect.stringContaining("Do not report success"),
  });
});
