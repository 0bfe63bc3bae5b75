import { Command } from "commander";
import { wholeNumber } from "./flags.js";
import { simulate } from "./history.js";
import { Tally } from "./tally.js";

const { seeds, from, seed } = new Command("npm run simulate --")
  .description("Plays seeded histories of the real firewall and ledger under faults, and checks each.")
  .option("--seeds <count>", "how many histories to play", wholeNumber, 1000)
  .option("--from <seed>", "the first seed", wholeNumber, 1)
  .option("--seed <seed>", "replay this one history, and print it", wholeNumber)
  .parse()
  .opts();

// An interrupted run reports what it has played, unless its launcher kills it first.
let interrupted = false;
for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => (interrupted = true));

function* chosen(): Generator<number> {
  if (seed) yield seed;
  else for (let next = from; next < from + seeds && !interrupted; next++) yield next;
}

const tally = new Tally();
let played = 0;
let violations = 0;
for await (const history of simulate(chosen())) {
  played++;
  tally.add(history.counts);
  if (seed) console.log(`${history.trace.join("\n")}\ndigest ${history.digest}`);
  if (!history.violation) continue;
  violations++;
  console.log(`VIOLATION ${history.violation.check}: ${history.violation.message} (--seed ${history.seed})`);
}

const { user, system } = process.cpuUsage();
console.log(
  `${tally}\n${played} histories, ${violations} violations, ${((user + system) / 1e6).toFixed(0)} s of CPU`,
);
process.exitCode = violations > 0 || interrupted ? 1 : 0;
