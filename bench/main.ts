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

for (const [name, args] of Object.entries(BENCHMARKS)) {
  if (named.length > 0 && !named.includes(name)) continue;
  const program = fileURLToPath(new URL(`${name}.ts`, import.meta.url));
  const { status } = spawnSync(process.execPath, ["--expose-gc", "--import", "tsx", program, ...args], {
    stdio: "inherit",
  });
  if (status !== 0) process.exit(status ?? 1);
}
