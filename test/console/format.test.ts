import { expect, test } from "vitest";
import { timeText } from "../../packages/console/browser/shared/format.js";

test("a time in another year says which, even for a grant that was meant to last for good", () => {
  expect(timeText(Date.parse("2999-06-15T12:00:00Z"))).toContain("2999");
  expect(timeText(Number.MAX_SAFE_INTEGER)).toContain("275760");
});
