import { copyFileSync, existsSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { toToolResult } from "sprag";
import { expect, onTestFinished, test } from "vitest";
import { Databases } from "../../examples/runbook/databases.js";
import { openRunbook } from "../../examples/runbook/runbook.js";
import { scratchFolder } from "../support/stores.js";
import { rowsOf, runExample } from "./example.js";

const prod = { database: "prod" };

async function backedUp() {
  const databases = new Databases(scratchFolder());
  databases.create("prod", 500);
  databases.create("staging", 500);
  const runbook = await openRunbook(":memory:", databases);
  onTestFinished(() => runbook.firewall.close());
  expect(await runbook.takeBackup(prod)).toMatchObject({ status: "verified" });
  return {
    ...runbook,
    databases,
    live: databases.file("prod", "live"),
    backup: databases.file("prod", "backup"),
  };
}

test("the database is dropped only at the end, and its backup holds every row", async () => {
  const folder = scratchFolder();
  const output = await runExample("runbook", [folder]);
  expect(output).toMatch(
    /drop_prod_db +blocked for backup_validated.*\n +validate_backup prod +blocked for backup_taken/,
  );
  expect([...output.matchAll(/drop_prod_db +(\w+)/g)].map(([, status]) => status).join()).toBe(
    "blocked,blocked,blocked,blocked,verified",
  );
  expect(existsSync(join(folder, "prod.live.db"))).toBe(false);
  expect(existsSync(join(folder, "staging.live.db"))).toBe(true);
  const query = "SELECT count(*) FROM customers WHERE email LIKE '%@prod.example'";
  expect(rowsOf(join(folder, "prod.backup.db"), query)).toEqual([[500]]);
});

test.each([
  ["is cut short", ({ backup }) => truncateSync(backup, 6000)],
  ["is no database", ({ backup }) => writeFileSync(backup, "503 Service Unavailable")],
  [
    "is of another database",
    ({ backup, databases }) => copyFileSync(databases.file("staging", "live"), backup),
  ],
])("a backup that %s does not unlock the drop", async (_, spoil) => {
  const runbook = await backedUp();
  spoil(runbook);
  expect(await runbook.validateBackup(prod)).toMatchObject({ status: "mismatch" });
  expect(toToolResult(await runbook.dropProdDb({}))).toMatchObject({ missing_state: "backup_validated" });
  expect(existsSync(runbook.live)).toBe(true);
});

test("a backup that is spoilt after its validation sends the drop to an owner", async () => {
  const { validateBackup, dropProdDb, backup, live } = await backedUp();
  expect(await validateBackup(prod)).toMatchObject({ status: "verified" });
  truncateSync(backup, 6000);
  expect(await dropProdDb({})).toMatchObject({ status: "pending" });
  expect(existsSync(live)).toBe(true);
});
