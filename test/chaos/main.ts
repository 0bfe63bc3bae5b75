import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command, Option } from "commander";
import { wholeNumber } from "../simulation/flags.js";
import { Tally } from "../simulation/tally.js";
import { runChaos } from "./run.js";

const { store, ...options } = new Command("npm run chaos --")
  .description(
    "Kills and stops 8 real workers while their store fails, and checks what a loopback target applied.",
  )
  .addOption(
    new Option("--store <name>", "where the ledger is")
      .choices(["sqlite", "postgres", "both"])
      .default("both"),
  )
  .option("--kills <count>", "stop the faults after this many kills on each store", wholeNumber, 100)
  .option("--seconds <count>", "or after this long on each store", wholeNumber, 120)
  .option("--no-mount", "fill SQLite's disk with a file-size limit, even where a tmpfs could be mounted")
  .parse()
  .opts();

// A stopped worker cannot notice that this process has gone, so a run always clears up before it exits.
const interrupt = new AbortController();
for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => interrupt.abort());

for (const kind of store === "both" ? ["sqlite", "postgres"] : [store]) {
  const startedAt = Date.now();
  const { description, violation, counts, trace } = await runChaos({
    ...options,
    store: kind,
    signal: interrupt.signal,
  });
  const tally = new Tally();
  tally.add(counts);
  const seconds = Math.round((Date.now() - startedAt) / 1000);
  console.log(
    `${tally}\n${description}: ${counts["fault.kill"] ?? 0} kills in ${seconds} s, ${violation ? "a" : "no"} violation\n`,
  );
  if (!violation) continue;
  const file = join(mkdtempSync(join(tmpdir(), "sprag-trace-")), "trace.txt");
  writeFileSync(file, trace.join("\n"));
  console.log(`VIOLATION ${violation.check}: ${violation.message}\nThe trace is in ${file}`);
  process.exitCode = 1;
  break;
}
