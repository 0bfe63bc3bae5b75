// Allowed, verified, signed calls a second on PostgreSQL, beside a one-step DBOS workflow on the same server.
// It needs `npm run build`, and `npm ci` in bench/.
import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { cpus } from "node:os";
import { runSql, startPostgres, withSchema } from "../test/support/postgres.js";
import type { Round } from "./postgres-worker.js";

const ROUNDS = Number(process.argv[2] ?? 9);
const WARM_UP_ROUNDS = 2;

const LOADS: Readonly<Record<string, Round>> = {
  "one at a time, one scope": { calls: 150, atOnce: 1, scopes: 1 },
  "one at a time, 256 scopes": { calls: 150, atOnce: 1, scopes: 256 },
  "32 at once, one scope": { calls: 480, atOnce: 32, scopes: 1 },
  "32 at once, 256 scopes": { calls: 480, atOnce: 32, scopes: 256 },
};

function stoppedEarly(): never {
  throw new Error("A contender stopped early.");
}

async function contender(kind: string, url: string): Promise<ChildProcess> {
  const child = fork(new URL("postgres-worker.ts", import.meta.url), [kind, url]).on("exit", stoppedEarly);
  await once(child, "message");
  return child;
}

async function stop(child: ChildProcess): Promise<void> {
  child.off("exit", stoppedEarly).disconnect();
  await once(child, "exit");
}

async function rateOf(child: ChildProcess, round: Round): Promise<number> {
  child.send(round);
  return (await once(child, "message"))[0];
}

const sorted = (values: readonly number[]) => values.toSorted((left, right) => left - right);
const median = (values: readonly number[]) => sorted(values)[values.length >> 1] ?? Number.NaN;

/** A rate, and its ratio to the peer's in the same round: the median, and the lowest and highest. */
function beside(rates: readonly number[], peer: readonly number[]): string {
  const ratios = sorted(rates.map((rate, round) => rate / (peer[round] ?? Number.NaN)));
  const range = `${ratios[0]?.toFixed(2)}–${ratios.at(-1)?.toFixed(2)}`;
  return `${median(rates).toFixed(0)}/s, ${median(ratios).toFixed(2)}× (${range})`;
}

// The server has its default settings, so every commit is synced.
const server = await startPostgres();
const children = [
  await contender("dbos", server.url),
  await contender("plain", withSchema(server.url)),
  await contender("budgeted", withSchema(server.url)),
];
const loads = Object.entries(LOADS).map(([name, round]) => ({
  name,
  round,
  rates: children.map((): number[] => []),
}));

// Rounds are interleaved, so that a slow moment of the machine falls on all alike.
for (let index = -WARM_UP_ROUNDS; index < ROUNDS; index++) {
  for (const { round, rates } of loads) {
    for (const [place, child] of children.entries()) {
      const rate = await rateOf(child, round);
      if (index >= 0) rates[place]?.push(rate);
    }
  }
}

const [{ server_version: version } = {}] = await runSql(server.url, "show server_version");
console.log(
  `Node ${process.version}, PostgreSQL ${version}, ${cpus().length} × ${cpus()[0]?.model}. Medians of ${ROUNDS} rounds.`,
);
console.table(
  Object.fromEntries(
    loads.map(({ name, rates: [peer = [], plain = [], budgeted = []] }) => [
      name,
      {
        DBOS: `${median(peer).toFixed(0)}/s`,
        Sprag: beside(plain, peer),
        "with a limit and a key": beside(budgeted, peer),
      },
    ]),
  ),
);
await Promise.all(children.map(stop));
server.destroy();
