import { describe, expect, test } from "vitest";
import { admit } from "../../packages/kernel/src/admit/index.js";
import { portfolio } from "../cases/portfolio-generator.mjs";
import cases from "../cases/portfolios.json";
import { bruteForce } from "./model.js";
import { deepFreeze, expectPlansToFit } from "./portfolios.js";

/** The cases list additions in no particular order. */
const withAdditionsAsSet = ({ additions, ...rest }) => ({
  ...rest,
  ...(additions && { additions: new Set(additions) }),
});

describe.each(cases.small)("$name", ({ input, expected }) => {
  test("admit gives the recorded result", () => {
    const { optimal, reasons, ...result } = admit(deepFreeze(input));
    expect(withAdditionsAsSet(result)).toStrictEqual(withAdditionsAsSet(expected));
    expect(optimal).toBe(true);
    expect(new Set(reasons.map(({ code }) => code))).toEqual(
      new Set(expected.decision === "ADMITTABLE" ? [] : ["capacity"]),
    );
  });

  test("the brute-force model gives it too", () => {
    expect(withAdditionsAsSet(bruteForce(input))).toStrictEqual(withAdditionsAsSet(expected));
  });
});

test.each(cases.large)(
  "$size obligations from seed $seed get the proved least loss",
  ({ seed, size, expected }) => {
    const input = portfolio({ seed, size });
    const { decision, plans, optimal } = admit(input);
    expect({ decision, loss: plans?.[0].loss, optimal }).toEqual({ ...expected, optimal: true });
    expectPlansToFit(input, plans ?? []);
  },
);
