// Runs the benchmarks that are named, or all of them, one after another and each in a process of its own.
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

/** Each one's arguments. */
const BENCHMARKS: Readonly<Record<string, readonly string[]>> = {
  call: [],
  ask: [],
  origins: [],
  postgres: [],
  "start-up": [],
  verify: [],
  "verify-bundle": [],
  policy: [],
  admit: ["--kinds", "plain", "--seeds", "3"],
  proxy: [],
  hook: [],
  console: [],
  runs: [],
  repository: [],
  "crowded-scope": [],
  inbox: [],
  growth: [],
  prune: [],
};

const named = process.argv.slice(2);
const unknown = named.find((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown !== undefined) {
  console.error(`There is no benchmark "${unknown}". Choose from: ${Object.keys(BENCHMARKS).join(", ")}.`);
  process.exit(2);
}

// A whole run is long, so one that fails does not stop the others.
const failed: string[] = [];
for (const [name, args] of Object.entries(BENCHMARKS)) {
  if (named.length > 0 && !named.includes(name)) continue;
  console.log(`\n== ${name} (at ${Math.round(process.uptime() / 60)} min)`);
  const program = fileURLToPath(new URL(`${name}.ts`, import.meta.url));
  const { status } = spawnSync(process.execPath, ["--expose-gc", "--import", "tsx", program, ...args], {
    stdio: "inherit",
  });
  if (status !== 0) failed.push(name);
}
if (failed.length > 0) {
  console.error(`These benchmarks failed: ${failed.join(", ")}.`);
  process.exit(1);
}
