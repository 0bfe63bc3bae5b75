// Allowed, verified, signed calls a second on PostgreSQL, beside a one-step DBOS workflow on the same server: on
// loopback, and with a delay as on a managed database. Then a small tenant's calls beside a burst, on both stores.
// Usage: node --import tsx bench/postgres.ts [rounds] [share of the calls in each round]
import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import pg from "pg";
import { startPostgres, withSchema } from "../test/support/postgres.js";
import { type Load, startContender } from "./contender.js";
import { heading, interleaved, median, microsACall, ratio, scratchFolder } from "./rounds.js";
import { BURST_AT_ONCE, EVERY_MS, smallTenant } from "./small-tenant.js";

const [rounds = 5, share = 1] = process.argv.slice(2).map(Number);
const scaled = (calls: number) => Math.ceil(calls * share);

const DELAY_MS = 2;
const SMALL_TENANT_CALLS = scaled(100);
const loadsOf = (size: number): Readonly<Record<string, Load>> => ({
  "One at a time": { calls: scaled(100 * size), atOnce: 1, scopes: 256 },
  "32 at once, in one scope": { calls: scaled(320 * size), atOnce: 32, scopes: 1 },
  "32 at once, in 256 scopes": { calls: scaled(800 * size), atOnce: 32, scopes: 256 },
});

/** The median time of a statement that does nothing. */
async function roundTripMs(url: string): Promise<string> {
  const client = new pg.Client({ connectionString: url });
  await client.connect();
  const ping = () => microsACall(() => client.query("select 1"), 1);
  const [micros = []] = await interleaved([ping], { rounds: 101, warmUp: 50 });
  await client.end();
  return (median(micros) / 1000).toFixed(2);
}

async function compareWithDbos(
  where: string,
  url: string,
  loads: Readonly<Record<string, Load>>,
): Promise<void> {
  const worker = new URL("postgres-worker.ts", import.meta.url);
  const contenders = [
    await startContender(worker, "dbos", url),
    await startContender(worker, "plain", withSchema(url)),
    await startContender(worker, "limited", withSchema(url)),
  ];
  const runs = Object.values(loads).flatMap((load) => contenders.map(({ rate }) => rate.bind(null, load)));
  const rates = await interleaved(runs, { rounds, warmUp: 3 });
  await Promise.all(contenders.map(({ stop }) => stop()));

  const roundTrip = `A round trip takes ${await roundTripMs(url)} ms.`;
  heading(`Calls a second on PostgreSQL, ${where}. ${roundTrip} Medians of ${rounds} rounds.`);
  const rows = Object.keys(loads).map((name, place) => {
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
}

// The server has its default settings, so every commit is synced.
const server = await startPostgres();
await compareWithDbos("on loopback", server.url, loadsOf(1));

const relay = fork(new URL("delay-relay.ts", import.meta.url), [server.port, DELAY_MS].map(String));
const delayed = new URL(server.url);
[delayed.port] = await once(relay, "message");
// Calls take longer here, so a round has half as many.
await compareWithDbos(`with ${DELAY_MS} ms added`, delayed.href, loadsOf(0.5));
relay.disconnect();

const tenants = {
  SQLite: await smallTenant(join(scratchFolder(), "ledger.db"), rounds, SMALL_TENANT_CALLS),
  PostgreSQL: await smallTenant(withSchema(server.url), rounds, SMALL_TENANT_CALLS),
};
heading(
  `Milliseconds for ${rounds * SMALL_TENANT_CALLS} calls of a small tenant, one every ${EVERY_MS} ms: alone, and ` +
    `beside another scope that keeps ${BURST_AT_ONCE} calls under way.`,
);
console.table(tenants);
server.destroy();
