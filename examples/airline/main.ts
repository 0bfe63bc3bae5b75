import { parseArgs } from "node:util";
import { judgeConversations, reportOrigins } from "./origins.js";
import { airlinePolicy } from "./policy.js";
import { readRecording } from "./recording.js";
import { replay } from "./replay.js";
import { report } from "./report.js";

const USAGE = "Usage: npm run example:airline -- FILE [--store LEDGER] [--no-rules | --origins]";

try {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { store: { type: "string" }, "no-rules": { type: "boolean" }, origins: { type: "boolean" } },
  });
  const [file, ...others] = positionals;
  if (file === undefined || others.length > 0) throw new Error("Name one recording of airline runs.");
  const policy = values["no-rules"] ? () => ({ default: "allow" as const }) : airlinePolicy;
  const { store = ":memory:" } = values;
  if (values.origins) console.log(reportOrigins(await judgeConversations(file, { store })));
  else console.log(report(await replay(await readRecording(file), policy, store)));
} catch (error) {
  console.error(`${error instanceof Error ? error.message : error}\n${USAGE}`);
  process.exitCode = 2;
}
