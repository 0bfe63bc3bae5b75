import { randomUUID } from "node:crypto";
import { inspect } from "node:util";
import pg from "pg";
import { openLedger, postgresLedger } from "sprag/ledger";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { runSql } from "../support/postgres.js";
import { gate, openShop } from "../support/shop.js";
import { all, contentsOf, freshStore, open, postgresUrl } from "../support/stores.js";
import { AWKWARD, openBusyShop, trade } from "./busy-shop.js";
import { startRelay } from "./relay.js";

const A1 = { orderId: "A1", cents: 900 };
const unique = () => `n${randomUUID().slice(0, 8)}`;
const changed = (url, parts) => Object.assign(new URL(url), parts).href;

function hostPool(config = {}) {
  const pool = new pg.Pool({ connectionString: postgresUrl, ...config });
  onTestFinished(() => pool.end());
  return pool;
}

/** Keeps a scope locked until the function that it gives is called. */
async function holdLock(store, scope) {
  const ledger = await openLedger(store, { timeoutMs: 120_000 });
  const [locked, release] = [gate(), gate()];
  const held = ledger.write(scope, () => {
    locked.open();
    return release.promise;
  });
  await locked.promise;
  return async () => {
    release.open();
    await held;
    await ledger.close();
  };
}

describe("in an application's database", () => {
  test("the ledger keeps to the schema sprag, beside tables of the same names", async () => {
    const name = unique();
    await runSql(postgresUrl, `create database ${name}`);
    const url = changed(postgresUrl, { pathname: name });
    const own = `${url}?sprag_schema=public`;
    await runSql(own, "create table events (name text); insert into events values ('launch')");
    const { refundOrder } = await openShop({
      store: `${url.replace("postgres:", "postgresql:")}?schema=public`,
    });
    expect((await refundOrder(A1)).status).toBe("verified");
    expect(await contentsOf(own)).toEqual({ events: [{ name: "launch" }] });
    expect((await contentsOf(url)).receipts).toHaveLength(1);
  });

  test("a role needs no more than a schema of its own, and is told when it has none", async () => {
    const role = unique();
    await runSql(
      postgresUrl,
      `create role ${role} login password 'x'; create schema ${role} authorization ${role}`,
    );
    const as = (url) => changed(url, { username: role, password: "x" });
    const { refundOrder } = await openShop({ store: `${as(postgresUrl)}?sprag_schema=${role}` });
    expect((await refundOrder(A1)).status).toBe("verified");

    const { store } = await freshStore();
    await expect(openLedger(as(store))).rejects.toThrow("permission denied for database");
    await open({ store });
    await expect(openLedger(as(store))).rejects.toThrow("no USAGE");
  });

  test("a database that cannot hold every text is refused", async () => {
    const name = unique();
    await runSql(postgresUrl, `create database ${name} template template0 encoding 'LATIN1'`);
    await expect(openLedger(changed(postgresUrl, { pathname: name }))).rejects.toThrow("needs UTF8");
  });
});

describe("on a host's pool", () => {
  test("text stays text, and the host's parsers, settings and temporary tables neither matter nor change", async () => {
    const options = "-c standard_conforming_strings=off -c search_path=public";
    const pool = hostPool({ max: 1, options, types: { getTypeParser: () => (text) => `host ${text}` } });
    await pool.query("create temporary table events (name text)");
    const settings = async () =>
      (await pool.query("select name, setting from pg_settings where name not like 'plpgsql.%'")).rows;
    const before = await settings();

    const schema = `${unique()}", public; $1 '\\`;
    const ledger = await postgresLedger(pool, { schema });
    const desk = await openBusyShop({ store: ledger });
    await trade(desk);
    const [claimed] = await all(desk.firewall.history({ scope: AWKWARD }));
    expect(claimed).toMatchObject({ seq: 1, mission: AWKWARD, args: { orderId: `A${AWKWARD}` } });
    await ledger.close();

    expect(await settings()).toEqual(before);
    const { rows } = await pool.query("select count(*) from pg_namespace where nspname = $1", [schema]);
    expect(rows).toEqual([{ count: "host 1" }]);
    expect(await runSql(postgresUrl, "select 1::bigint as one")).toEqual([{ one: "1" }]);
    await expect(desk.refundOrder(A1)).rejects.toThrow("has been closed");
  });

  test("a pool with nothing to spare fails closed, and loses no client by it", async () => {
    const pool = hostPool({ max: 1 });
    const { store } = await freshStore();
    await open({ store });
    const schema = new URL(store).searchParams.get("sprag_schema");
    const taken = await pool.connect();
    await expect(postgresLedger(pool, { schema, timeoutMs: 100 })).rejects.toThrow(
      "no answer came in 100 ms",
    );
    taken.release();
    await postgresLedger(pool, { schema });
  });

  test.each([[new pg.Client()], ["postgres://"], [undefined]])(
    "what is no pool is refused (%#)",
    async (pool) => {
      await expect(postgresLedger(pool)).rejects.toMatchObject({ code: "invalid_argument" });
    },
  );
});

test.each(["repeatable\\ read", "serializable"])(
  "writers see each other where the default is %s",
  async (level) => {
    const { store } = await freshStore();
    const url = `${store}&options=${encodeURIComponent(`-c default_transaction_isolation=${level}`)}`;
    const handles = await Promise.all([1, 2, 3].map(() => open({ store: url })));
    await Promise.all(Array.from({ length: 30 }, (_, index) => handles[index % 3].note("x")));
    expect(await all(handles[0].history())).toHaveLength(30);
  },
);

test("the time is the database's, and is read after the wait for the lock", async () => {
  const { store } = await freshStore();
  const name = unique();
  const firewall = await open({ store: `${store}&application_name=${name}` });
  const release = await holdLock(store, "default");
  const clock = vi.spyOn(Date, "now").mockReturnValue(0);
  onTestFinished(() => clock.mockRestore());
  const noted = firewall.note("x");
  const { ms } = await vi.waitUntil(
    async () =>
      (
        await runSql(
          store,
          `select floor(date_part('epoch', now()) * 1000) as ms from pg_stat_activity
        where application_name = '${name}' and wait_event = 'advisory' and query_start < now() - interval '5 ms'`,
        )
      )[0],
    30_000,
  );
  await release();
  await noted;
  expect((await all(firewall.history()))[0].at).toBeGreaterThanOrEqual(ms);
});

test("a locked scope holds up no other, however many calls wait for it, and no other ledger", async () => {
  const { refundOrder, firewall, ledger } = await openShop();
  const release = await holdLock(ledger.store, "busy");
  const waiting = Array.from({ length: 30 }, () => firewall.note("x", { scope: "busy" }));
  expect((await refundOrder(A1, { scope: "quiet" })).status).toBe("verified");
  await (await open()).note("x", { scope: "busy" });
  expect(await all(firewall.history({ scope: "busy" }))).toEqual([]);
  await release();
  await Promise.all(waiting);
});

test("a locked scope holds up no call that it would have shared a commit with", async () => {
  const { refundOrder, shop, ledger } = await openShop();
  const release = await holdLock(ledger.store, "busy");
  const call = (scope, orderId) => refundOrder({ ...A1, orderId }, { scope });
  const waiting = ["B1", "B2", "B3"].map((order) => call("busy", order));
  const others = await Promise.all([call("one", "C1"), call("two", "C2")]);
  expect(others.map(({ status }) => status)).toEqual(["verified", "verified"]);
  expect(shop.calls).toBe(2);
  await release();
  expect((await Promise.all(waiting)).map(({ status }) => status)).toEqual([
    "verified",
    "verified",
    "verified",
  ]);
});

test("a queue of writes that takes longer than the time-out is waited for while it moves", async () => {
  const ledger = await openLedger((await freshStore()).store, { timeoutMs: 2000 });
  onTestFinished(() => ledger.close());
  const slow = ({ connection }) => connection.query("select pg_sleep(0.1)", []);
  const ends = await Promise.allSettled(Array.from({ length: 24 }, () => ledger.write("busy", slow)));
  expect(ends.filter(({ status }) => status === "rejected")).toEqual([]);
});

test("a call takes at most 6 round trips", async () => {
  const relay = await startRelay((await freshStore()).store);
  const { refundOrder } = await openShop({ store: relay.url });
  // The first call opens connections.
  await refundOrder({ ...A1, orderId: "A0" });
  relay.messages = 0;
  expect((await refundOrder(A1)).status).toBe("verified");
  expect(relay.messages).toBeLessThanOrEqual(6);
});

test("a process that settles needs a signing key, and an owner's does not", async () => {
  const { refundOrder, worker, shop } = await openShop();
  const keyless = await worker({ signingKey: undefined });
  await expect(keyless.refundOrder(A1)).rejects.toMatchObject({ code: "signer_unavailable" });
  expect(shop.calls).toBe(0);
  const { request } = await refundOrder({ ...A1, cents: 9000 });
  await keyless.ana.approve(request.id, { digest: request.digest });
  expect((await refundOrder({ ...A1, cents: 9000 })).status).toBe("verified");
});

test("no error shows a password, however deeply it is printed", async () => {
  const { password } = new URL(postgresUrl);
  for (const url of [
    changed(postgresUrl, { username: "nobody" }),
    changed(postgresUrl, { pathname: "nowhere" }),
    changed(postgresUrl, { pathname: "nowhere", password: "", search: `password=${password}` }),
  ]) {
    const error = await openLedger(url).catch((thrown) => thrown);
    expect(error.code).toBe("store_unavailable");
    expect(inspect(error, { depth: null, showHidden: true })).not.toContain(password);
  }
});
