// Importing Sprag and opening a ledger, beside importing the three libraries that it cannot do without.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { heading, interleaved, median, ratio, scratchFolder } from "./rounds.js";

const ROUNDS = { rounds: 21, warmUp: 2 };

const folder = scratchFolder();
let files = 0;
const opening = (store: string) =>
  `await (await import("sprag")).openFirewall({ store: ${JSON.stringify(join(folder, store))}, policy: {} });`;

const PROGRAMS: Readonly<Record<string, () => string>> = {
  "Importing zod, kysely and better-sqlite3": () =>
    'await Promise.all([import("zod"), import("kysely"), import("better-sqlite3")]);',
  "Importing sprag": () => 'await import("sprag");',
  "and opening a ledger": () => opening("old.db"),
  "and creating a ledger": () => opening(`${files++}.db`),
};

/** The milliseconds that a program takes in a new process, without Node's own start. */
async function msOf(program: string): Promise<number> {
  const timed = `const start = performance.now(); ${program} console.log(performance.now() - start);`;
  const cwd = fileURLToPath(new URL("..", import.meta.url));
  return Number(execFileSync(process.execPath, ["--input-type=module", "--eval", timed], { cwd }));
}

const times = await interleaved(
  Object.values(PROGRAMS).map((program) => () => msOf(program())),
  ROUNDS,
);
heading(`Start-up. Medians of ${ROUNDS.rounds} new processes.`);
const rows = Object.keys(PROGRAMS).map((name, place) => [
  name,
  { ms: Math.round(median(times[place] ?? [])), "× the three": ratio(times[place] ?? [], times[0] ?? []) },
]);
console.table(Object.fromEntries(rows));
