import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { all, open, scratchFolder } from "../support/stores.js";
import { rowsOf, runExampleFromSource } from "./example.js";

test("the shop pays each allowed refund once, and no other", async () => {
  const folder = scratchFolder();
  const output = await runExampleFromSource("refund-desk", [folder]);
  expect(rowsOf(join(folder, "shop.db"), "SELECT order_id, cents FROM refunds")).toEqual([
    ["A1", 900],
    ["B2", 24_000],
    ["D4", 3000],
  ]);
  expect(output).toContain("A1: 1 ($9)   B2: 1 ($240)   C3: 0 ($0)   D4: 1 ($30)   E5: 0 ($0)");

  const events = await all((await open({ store: join(folder, "sprag.db") })).history());
  const of = (mission) => events.filter((event) => event.mission === mission);
  expect(of("ticket-3")).toMatchObject([
    { type: "requested" },
    { type: "denied" },
    { type: "blocked", tool: "issue_credit", reasons: [{ code: "denied" }] },
  ]);
  // The killed worker never heard the reply, so only a read can have settled its attempt.
  expect(of("ticket-4")).toMatchObject([{ type: "claimed" }, { type: "settled", status: "verified" }]);
  expect(of("ticket-4")[1]).not.toHaveProperty("reply");
  expect(of("ticket-5")[1]).toMatchObject({ status: "mismatch", result: { ok: true } });
});

test("it fits on a screen, and leaves no files behind", async () => {
  const temporary = scratchFolder();
  const lines = (await runExampleFromSource("refund-desk", [], { TMPDIR: temporary })).split("\n");
  expect(lines.length).toBeLessThan(24);
  expect(lines.filter(({ length }) => length > 80)).toEqual([]);
  expect(readdirSync(temporary).filter((name) => !name.startsWith("tsx-"))).toEqual([]);
});
