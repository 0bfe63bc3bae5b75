import { Command } from "commander";
import { expect, test } from "vitest";
import { withStoreOptions } from "../../packages/cli/src/input/store.js";
import { followUp } from "../../packages/cli/src/output/follow-up.js";

const offeredAfter = (...args) =>
  followUp(withStoreOptions(new Command()).parse(args, { from: "user" }), "lift", "x");

test("an offered command repeats only the options that were typed", () => {
  expect(offeredAfter()).toBe("sprag lift x");
  expect(offeredAfter("--store", "my desk.db", "--json")).toBe("sprag lift x --store 'my desk.db'");
});

test.each([
  ["postgres://ana:hunter2@localhost:5432/app", "postgres://ana@localhost:5432/app"],
  ["postgres://ana:hun@ter2@localhost/app", "postgres://ana@localhost/app"],
  ["postgres://localhost/app?password=hunter2&user=ana", "'postgres://localhost/app?password=&user=ana'"],
  ["postgres://localhost:5432/app?user=ana@corp", "'postgres://localhost:5432/app?user=ana@corp'"],
])("an offered command leaves the password out of %s", (given, shown) => {
  expect(offeredAfter("--store", given)).toBe(`sprag lift x --store ${shown}`);
});
