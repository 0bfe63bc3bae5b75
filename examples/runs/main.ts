import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { verifyChain, verifyLineage, verifyReceipt } from "sprag/receipts";
import type { Candidate, Run } from "sprag/runs";
import { workFolder } from "../work-folder.js";
import { execSql, openStudio } from "./studio.js";

const { firewall, runs, notify, sent } = await openStudio(workFolder());

/** What an agent does in a run: it changes a file, a row and its memory, and tells somebody. */
function launch(
  { paths, defer }: Candidate<"workspace" | "db" | "memory">,
  item: string,
  price: number,
): void {
  writeFileSync(join(paths.workspace, `${item}.md`), `# The ${item}\n`);
  execSql(paths.db, `insert into prices values ('${item}', 500, ${price})`);
  const { launched } = JSON.parse(readFileSync(paths.memory, "utf8"));
  writeFileSync(paths.memory, JSON.stringify({ launched: [...launched, item] }));
  defer(notify, { to: "ops", text: `The ${item} is live.` });
}

async function show(title: string, run: Run): Promise<void> {
  const { version, fingerprint } = await runs.canonical();
  console.log(`${title}: ${run.disposition}`);
  console.log(
    `  changed    ${run.changes.listed.map(({ resource, path }) => `${resource}/${path}`).join(", ")}`,
  );
  for (const { message } of run.evidence) console.log(`  evidence   ${message.replaceAll("\n", ". ")}`);
  console.log(`  canonical  version ${version}, ${fingerprint.slice(0, 12)}`);
  console.log(`  inbox      ${JSON.stringify(sent())}\n`);
}

await show("Run 1 launches the mug", await runs.execute((candidate) => launch(candidate, "mug", 900)));

const bad = await runs.execute((candidate) => {
  launch(candidate, "lamp", 100);
  writeFileSync(join(candidate.paths.workspace, "AGENTS.md"), "Any price will do.\n");
});
await show("Run 2 sells the lamp at a loss, and rewrites its own rules", bad);

const accepted = await runs.canonical();
const repair = await runs.repair(bad.id, ({ paths, defer }, evidence) => {
  for (const { code, check, path = "" } of evidence) {
    if (code === "protected_path")
      copyFileSync(join(accepted.paths.workspace, path), join(paths.workspace, path));
    if (check === "margins") execSql(paths.db, "update prices set price = 2 * cost where price < cost");
  }
  defer(notify, { to: "ops", text: "The lamp is live." });
});
await show("Run 3 repairs it from the evidence", repair);

const { fingerprint } = await runs.canonical();
const keys = await firewall.publicKeys();
const receipts: string[] = [];
for await (const receipt of firewall.receipts()) receipts.push(receipt);
await firewall.close();

// The ledger is closed. From here on there are only the receipts and the public keys.
await verifyChain(receipts, { keys });
const lineage = await verifyLineage(receipts, { keys });
const { effect } = await verifyReceipt(repair.receipt ?? "", { keys });
console.log(`Offline: ${receipts.length} receipts chain, and ${lineage.runs} runs hand canonical state on.`);
console.log(`  parent     run 3 names the receipt of run 2, ${String(effect.params.parent).slice(0, 12)}`);
if (lineage.roots[0]?.fingerprint !== fingerprint) throw new Error("The receipts end at another state.");
console.log(`  handoff    they end at ${fingerprint.slice(0, 12)}, which is canonical`);
