import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { json } from "../cli/command.js";
import { bundled } from "../support/bundle.js";
import { DAY } from "../support/shop.js";
import { freshStore, scratchFolder } from "../support/stores.js";

const program = bundled("test/ledger/workers/crowd.ts");
const ORDERS = 200;

test("kill -9 among shared commits pays nothing twice, and verifies exactly what was paid", async () => {
  const ledger = await freshStore();
  const shop = join(scratchFolder(), "paid");
  writeFileSync(shop, "");
  async function run(day, dieAfter) {
    // A day later, every lease of the worker before has run out.
    const options = JSON.stringify({ ...ledger, shop, orders: ORDERS, dieAfter, now: day * DAY });
    const child = spawn(process.execPath, [program("crowd"), options], {
      stdio: ["ignore", "pipe", "inherit"],
    });
    const [output, [, signal]] = await Promise.all([text(child.stdout), once(child, "close")]);
    return signal ?? JSON.parse(output);
  }

  for (const [day, dieAfter] of [12, 5, 14, 7].entries())
    expect(await run(day + 1, dieAfter)).toBe("SIGKILL");
  const statuses = await run(9);

  const paid = readFileSync(shop, "utf8").trimEnd().split("\n").map(Number);
  expect(new Set(paid).size).toBe(paid.length);
  // A call that was claimed and had not started when its worker died cannot be told from one on its way.
  expect(statuses).toEqual(
    Array.from({ length: ORDERS }, (_, order) => (paid.includes(order) ? "verified" : "unknown")),
  );
  expect(paid.length).toBeGreaterThan(ORDERS / 4);
  expect(await json("doctor", "--store", ledger.store)).toMatchObject({ sound: true });
});
