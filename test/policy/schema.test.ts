import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { jsonSchema } from "../../packages/policy/src/file/schema.js";

test("the published JSON Schema is the loader's own", () => {
  const published = JSON.parse(readFileSync("packages/policy/policy.schema.json", "utf8"));
  expect(published, "Run: npx tsx packages/policy/write-schema.ts").toEqual(jsonSchema());
});
