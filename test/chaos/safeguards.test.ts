import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { SAFEGUARDS } from "./safeguards.js";

test("each removal fits the source in exactly one place", () => {
  const misfits = SAFEGUARDS.filter(({ file, find }) => readFileSync(file, "utf8").split(find).length !== 2);
  expect(misfits).toEqual([]);
});
