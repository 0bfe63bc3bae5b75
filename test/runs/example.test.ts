import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runExample } from "../examples/example.js";
import { scratchFolder } from "../support/stores.js";

test("the example promotes, quarantines and repairs, and notifies once for each promotion", async () => {
  const folder = scratchFolder();
  const output = await runExample("runs", [folder]);
  expect(output.match(/\w+(?=\n {2}changed)/g)).toEqual(["promoted", "quarantined", "promoted"]);
  const [first, second, third] = output.match(/version \d, \w+/g);
  expect([second === first, third === first]).toEqual([true, false]);
  expect(readFileSync(join(folder, "inbox.txt"), "utf8")).toBe(
    "ops: The mug is live.\nops: The lamp is live.\n",
  );
  expect(output).toContain("3 runs hand canonical state on");
});
