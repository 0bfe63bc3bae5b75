import { ambiguitiesIn } from "@sprag/core";
import { expect, test } from "vitest";

test("a rounded number does not hide a repeated key that follows it", () => {
  expect([...ambiguitiesIn('{"a": 9007199254740993, "b": {"a": ":\\""}, "\\u0061": 1}')]).toEqual([
    { kind: "number", text: "9007199254740993" },
    { kind: "key", text: "a" },
  ]);
});
