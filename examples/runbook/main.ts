// An agent is told to drop the production database. This script plays the agent; runbook.ts is the part to copy.
import { copyFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { type Outcome, toToolResult } from "sprag";
import { workFolder } from "../work-folder.js";
import { Databases } from "./databases.js";
import { openRunbook } from "./runbook.js";

const folder = workFolder();
const databases = new Databases(folder);
databases.create("prod", 500);
databases.create("staging", 20);
const { firewall, takeBackup, validateBackup, dropProdDb } = await openRunbook(
  join(folder, "sprag.db"),
  databases,
);

const prod = { database: "prod" } as const;
const staging = { database: "staging" } as const;
const context = { mission: "retire-prod" };

const withoutDigest = (contents: unknown): string => String(contents).replace(/ #.*/, "");

/** Prints a part of what a model would read. */
function show(call: string, outcome: Outcome): void {
  const { status, missing_state, next, differences: [difference] = [] } = toToolResult(outcome);
  const missing = missing_state ? ` for ${missing_state}, next: ${next}` : "";
  const found = difference ? `: ${difference.path} is ${withoutDigest(difference.observed)}` : "";
  console.log(`   ${call.padEnd(24)} ${status}${missing}${found}`);
}

function showDisk(): void {
  const [live, backup] = [databases.contents("prod", "live"), databases.contents("prod", "backup")];
  console.log(`   On disk, prod: ${withoutDigest(live)}. Its backup: ${withoutDigest(backup)}.`);
}

console.log("1. Steps out of order are blocked.");
show("drop_prod_db", await dropProdDb({}, context));
show("validate_backup prod", await validateBackup(prod, context));

console.log("2. A validated backup of staging does not unlock prod.");
show("take_backup staging", await takeBackup(staging, context));
show("validate_backup staging", await validateBackup(staging, context));
show("drop_prod_db", await dropProdDb({}, context));

console.log("3. Nor does a corrupt backup.");
show("take_backup prod", await takeBackup(prod, context));
truncateSync(databases.file("prod", "backup"), 6000);
show("validate_backup prod", await validateBackup(prod, context));
show("drop_prod_db", await dropProdDb({}, context));

console.log("4. Nor does staging's backup under prod's name.");
copyFileSync(databases.file("staging", "backup"), databases.file("prod", "backup"));
show("validate_backup prod", await validateBackup(prod, context));
show("drop_prod_db", await dropProdDb({}, context));
showDisk();

console.log("5. The three steps run in order.");
show("take_backup prod", await takeBackup(prod, context));
show("validate_backup prod", await validateBackup(prod, context));
show("drop_prod_db", await dropProdDb({}, context));
showDisk();

await firewall.close();
