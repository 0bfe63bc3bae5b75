// Allowed, verified, signed calls a second on PostgreSQL, beside a one-step DBOS workflow on the same server.
import { startPostgres, withSchema } from "../test/support/postgres.js";
import { type Load, startContender } from "./contender.js";
import { heading, interleaved, median, ratio } from "./rounds.js";

const ROUNDS = { rounds: Number(process.argv[2] ?? 5), warmUp: 3 };

const LOADS: Readonly<Record<string, Load>> = {
  "One at a time": { calls: 100, atOnce: 1, scopes: 256 },
  "32 at once, in one scope": { calls: 320, atOnce: 32, scopes: 1 },
  "32 at once, in 256 scopes": { calls: 800, atOnce: 32, scopes: 256 },
};

// The server has its default settings, so every commit is synced.
const server = await startPostgres();
const worker = new URL("postgres-worker.ts", import.meta.url);
const contenders = [
  await startContender(worker, "dbos", server.url),
  await startContender(worker, "plain", withSchema(server.url)),
  await startContender(worker, "limited", withSchema(server.url)),
];
const rates = await interleaved(
  Object.values(LOADS).flatMap((load) =>
    contenders.map(
      ({ rate }) =>
        () =>
          rate(load),
    ),
  ),
  ROUNDS,
);
await Promise.all(contenders.map(({ stop }) => stop()));

heading(`Calls a second on PostgreSQL. Medians of ${ROUNDS.rounds} rounds.`);
const rows = Object.keys(LOADS).map((name, place) => {
  const [peer = [], plain = [], limited = []] = rates.slice(place * contenders.length);
  return [
    name,
    {
      DBOS: Math.round(median(peer)),
      Sprag: Math.round(median(plain)),
      "× DBOS": ratio(plain, peer),
      "with a limit and a key": Math.round(median(limited)),
      "that × DBOS": ratio(limited, peer),
    },
  ];
});
console.table(Object.fromEntries(rows));
server.destroy();
