import pg from "pg";
import { openLedger, postgresLedger } from "sprag/ledger";
import { expect, onTestFinished, test } from "vitest";
import { DAY } from "../support/shop.js";
import { freshStore, postgresUrl, sqlOn } from "../support/stores.js";
import { openBusyShop, trade } from "./busy-shop.js";

const ROWS = 2000;

/** A long past in the scope and mission that the calls use. `i` counts the rows. */
const PAST = {
  events: "'default', -i, 0, 'default', '{}', null",
  attempts: "'att' || i, 'default', 'default', 'f' || i, 'verified', -i, 'w', 0, -i, -i",
  receipts: "'default', -i, 'default', -i, 'h', '{}', 'k', 's', null",
  targets: "'default', 't:' || i, -i, 1, 1, '[]'",
  operations: "'default', 'default', 'k' || i, 'f', null",
  requests: "'req' || i, 'default', -i, 'default', 'f' || i, 'spent', '{}'",
  request_digests: "'req' || i, 'd'",
  denials: "'default', -i, 'den' || i, 'req' || i, 0, '{}'",
  denial_keys: "'default', 'default', 'k' || i, -i",
  grants: "'gra' || i, 'default', -i, i, 0, '{}'",
  limit_totals: "'default', 'daily', 'k' || i, 0, 0",
  limit_entries: "'default', 'daily', '', i, 'att' || i, 0",
  breakers: "'default', 'shop', 'k' || i, 1, 0, null",
  states: "'default', 'default', 'refunded', 'k' || i, 'att', 0, '[]', null, null",
  blocks: "'default', 'm' || i, 'payment.refund', 'rule', 'r', 1, 1, -i, '[]'",
  blocked_calls: "'default', 'default', 'f' || i, 'rule', 'r'",
  filings: "'default', 's' || i, '', 0, -i, 'att' || i, 0",
  request_keys: "'default', 'k' || i, 'default', 'req' || i",
  deadlines: "'req' || i, 'end', 'default', 9000000000000",
  unconsumed: "'default', 'm' || i, 'att' || i, 'refunded', '', 9000000000000",
  closed_missions: "'default', 'm' || i",
  portfolios: "'s' || i, 1, 1, '{}', '{}'",
  obligations: "'o' || i, 'default', 'finished', 'job', null, '{\"erased\":true,\"obligation\":{}}'",
};

/** SQLite says which columns it seeks by. A scope or mission alone is as good as a scan, unless one row will do. */
async function sqliteScans(connection, text, parameters) {
  const plan = (await connection.query(`explain query plan ${text}`, parameters)).map(({ detail }) => detail);
  const takesOne = /exists|limit (1\b|\?)/.test(text) && !plan.some((line) => line.includes("TEMP B-TREE"));
  return plan.filter((line) => {
    if (/^SCAN/.test(line))
      return !/^SCAN (ledger|erasure_keys|json_each|CONSTANT ROW|leaving|\(subquery)/.test(line);
    // The last has only open requests, and closing a mission ends each of its own.
    if (/ (portfolios|closed_missions|requests_open) /.test(line)) return false;
    return /AUTOMATIC/.test(line) || (!takesOne && /\(((scope|mission)=\?( AND )?)+\)/.test(line));
  });
}

/**
 * PostgreSQL's plans depend on the data, so it runs the statement, counts what each scan touched, and undoes it.
 * A prepared statement is run with the plan that the connection has kept for it.
 */
async function postgresScans(connection, text, parameters) {
  const [kept] = await connection.query("select name from pg_prepared_statements where statement = $1", [
    text,
  ]);
  const literals = parameters.map((value) => (value === null ? "null" : pg.escapeLiteral(String(value))));
  const explain = "explain (analyze, buffers, format json)";
  connection.defer("savepoint plan", []);
  if (kept) connection.defer("set local plan_cache_mode = force_generic_plan", []);
  const [row] = await (kept
    ? connection.query(`${explain} execute ${kept.name}${literals.length > 0 ? `(${literals})` : ""}`, [])
    : connection.query(`${explain} ${text}`, parameters));
  connection.defer("rollback to plan", []);
  const nodes = (node) => [node, ...(node.Plans ?? []).flatMap(nodes)];
  const blocksOf = (node) => node["Shared Hit Blocks"] + node["Shared Read Blocks"];
  return nodes(JSON.parse(row["QUERY PLAN"])[0].Plan)
    .filter((node) => node["Node Type"].endsWith("Scan"))
    .filter((node) => {
      const rows = (node["Actual Rows"] + (node["Rows Removed by Filter"] ?? 0)) * node["Actual Loops"];
      return (
        rows > 50 || blocksOf(node) - (node.Plans ?? []).reduce((sum, one) => sum + blocksOf(one), 0) > 15
      );
    })
    .map((node) => `${node["Node Type"]} of ${node["Index Name"] ?? node["Relation Name"]}`);
}

/** What PostgreSQL's planner may believe of a ledger that has grown. SQLite's keeps no statistics. */
const STATISTICS = ["no", "early", "another scope's", "fresh"].slice(0, postgresUrl ? undefined : 1);

test.each(STATISTICS)(
  "no statement of a call or an inbox scans a ledger that has grown, with %s statistics",
  async (statistics) => {
    const { store, signingKey } = await freshStore();
    // With one connection, the plans that were made for a small ledger are the ones that meet the large one.
    const pool = postgresUrl && new pg.Pool({ connectionString: store, max: 1, idleTimeoutMillis: 0 });
    const ledger = await (pool
      ? postgresLedger(pool, { schema: new URL(store).searchParams.get("sprag_schema") })
      : openLedger(store));
    onTestFinished(() => ledger.close().then(() => pool?.end()));
    const desk = await openBusyShop({ store: ledger, signingKey });
    const analyzeFor = (when) => statistics === when && sqlOn(store, `analyze ${Object.keys(PAST).join()}`);
    const grow = (scope, from) =>
      ledger.write(scope, async ({ connection }) => {
        const count = `with recursive n(i) as (select ${from + 1} union all select i + 1 from n where i < ${from + ROWS})`;
        for (const [table, row] of Object.entries(PAST))
          await connection.query(
            `${count} insert into ${table} select ${row.replace("'default'", `'${scope}'`)} from n`,
            [],
          );
      });

    if (statistics === "another scope's") await grow("other", ROWS);
    await analyzeFor("another scope's");
    await trade(desk, "A");
    await analyzeFor("early");
    // New statistics drop the kept plans, so they are made again while the ledger is still small.
    desk.clock.advance(2 * DAY);
    if (statistics === "early") await trade(desk, "C");
    await grow("default", 0);
    await analyzeFor("fresh");
    // Some of those plans scan, and a connection drops them within this many transactions.
    if (statistics === "early")
      for (let count = 0; count < 200; count++) await ledger.read("", async () => {});
    desk.clock.advance(2 * DAY);

    const scans = new Map();
    const scansOf = postgresUrl ? postgresScans : sqliteScans;
    const watched = (connection) => {
      let queue = Promise.resolve();
      const explained = async (text, parameters) => {
        scans.set(text, [...(scans.get(text) ?? []), ...(await scansOf(connection, text, parameters))]);
        return connection.query(text, parameters);
      };
      return { query: (...args) => (queue = queue.then(() => explained(...args))) };
    };
    const { dialect } = ledger;
    const [read, write] = [dialect.read.bind(dialect), dialect.write.bind(dialect)];
    dialect.read = (work) => read((connection) => work(watched(connection)));
    dialect.write = (scope, work) => write(scope, (connection) => work(watched(connection)));
    await trade(desk, "B");
    const ofCalls = new Set(scans.keys());
    // An erasure reads whole tables in pages, so only its writes are watched. Later calls look for aliases too.
    const watchedRead = dialect.read;
    dialect.read = read;
    await desk.ana.erase({ mission: "default" }, { reason: "Asked." });
    dialect.read = watchedRead;
    desk.clock.advance(2 * DAY);
    await trade(desk, "D");
    await desk.refundOrder({ orderId: "waits", cents: 6000 });
    const filters = {
      mission: "default",
      effect: "payment.*",
      target: "order/waits",
      search: "waits",
      mine: true,
    };
    for (const filter of [
      filters,
      { effect: "payment.refund" },
      ...Object.entries(filters).map(([name, value]) => ({ [name]: value })),
    ])
      expect(await desk.ana.pending(filter)).toContainEqual(
        expect.objectContaining({ args: { orderId: "waits", cents: 6000 } }),
      );
    expect(await desk.firewall.attention({ allScopes: true })).not.toEqual([]);
    await desk.firewall.runApproved({ tools: [desk.refundOrder], allScopes: true });

    const unvisited = Object.keys(PAST).filter(
      (table) => ![...scans.keys()].some((text) => text.includes(`"${table}"`)),
    );
    expect(unvisited).toEqual([]);
    // `attention` lists what is in these two, so it reads them whole.
    const isListed = (text, scan) => !ofCalls.has(text) && / attempts_(open|mismatched)\b/.test(scan);
    expect(
      [...scans]
        .filter(([text, found]) => found.some((scan) => !isListed(text, scan)))
        .map(([text, found]) => `${[...new Set(found)]}: ${text}`),
    ).toEqual([]);
  },
);
