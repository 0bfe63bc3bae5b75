import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { runExampleFromSource } from "./example.js";

test("the downstream services act only on permits and verified receipts", async () => {
  const output = await runExampleFromSource("downstream", []);
  for (const code of [
    "permit_missing",
    "wrong_effect",
    "permit_reused",
    "stale_fence",
    "status_not_accepted",
  ])
    expect(output).toContain(code);
  expect(output).toContain("Paid: A1 4200, B2 9900, C3 15. Released: A1, B2.");
});

test("they import no package but @sprag/receipts", () => {
  const imports = ["payments", "shipping", "service"].flatMap((name) =>
    readFileSync(new URL(`../../examples/downstream/${name}.ts`, import.meta.url), "utf8").match(
      /(?<=from ").*(?=")/g,
    ),
  );
  expect(new Set(imports.filter((name) => !name.startsWith("node:")))).toEqual(
    new Set(["@sprag/receipts", "./service.js"]),
  );
});
