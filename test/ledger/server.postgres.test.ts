import { randomUUID } from "node:crypto";
import { inspect } from "node:util";
import pg from "pg";
import { openLedger, postgresLedger } from "sprag/ledger";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { runSql, withSchema } from "../support/postgres.js";
import { deny, gate, openShop } from "../support/shop.js";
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

  test.each(["LATIN1", "SJIS"])(
    "a client_encoding of %s garbles no name, and is left as it was",
    async (encoding) => {
      const pool = hostPool({ max: 1 });
      await pool.query(`set client_encoding = '${encoding}'`);
      const schema = `${unique()}é`;
      const plain = await openShop({ store: withSchema(postgresUrl, schema) });
      const [large, context] = [{ orderId: "😀", cents: 9000 }, { mission: "Müller" }];
      await deny(plain.ana, await plain.refundOrder(large, context));

      const host = await openShop({
        store: await postgresLedger(pool, { schema }),
        policy: { default: "allow" },
      });
      expect((await host.refundOrder(large, context)).status).toBe("blocked");
      expect((await pool.query("show client_encoding")).rows).toEqual([{ client_encoding: encoding }]);
    },
  );

  test.each([{}, { pipeline: true }])(
    "with %j, the server keeps the plans, and the host may discard them",
    async (config) => {
      const pool = hostPool({ max: 1, ...config });
      const { refundOrder } = await openShop({ store: await postgresLedger(pool, { schema: unique() }) });
      const prepared = async () =>
        (await pool.query("select statement, generic_plans from pg_prepared_statements")).rows;
      for (const orderId of ["A1", "A2"]) await refundOrder({ orderId, cents: 1 });
      expect(await prepared()).toContainEqual({
        statement: expect.stringMatching(/^insert into "attempts"/),
        generic_plans: "2",
      });
      expect(JSON.stringify(await prepared())).not.toContain("A1");

      await pool.query("discard all");
      expect((await refundOrder({ orderId: "A3", cents: 1 })).status).toBe("verified");
    },
  );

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

test.each([1, 10])(
  "more locked scopes than a pool of %i has connections hold up no free one",
  async (max) => {
    const schema = unique();
    const { refundOrder, shop } = await openShop({
      store: await postgresLedger(hostPool({ max }), { schema, timeoutMs: 120_000 }),
    });
    const holder = await hostPool().connect();
    await holder.query("begin");
    await holder.query(
      "select pg_advisory_xact_lock(hashtextextended('t' || i, hashtext($1))) from generate_series(0, 15) i",
      [schema],
    );
    try {
      const waiting = Array.from({ length: 16 }, (_, i) =>
        refundOrder({ ...A1, orderId: `W${i}` }, { scope: `t${i}` }),
      );
      for (const orderId of ["F1", "F2", "F3"])
        expect((await refundOrder({ ...A1, orderId }, { scope: "free" })).status).toBe("verified");
      expect(shop.calls).toBe(3);
      await holder.query("rollback");
      expect((await Promise.all(waiting)).map(({ status }) => status)).toEqual(Array(16).fill("verified"));
    } finally {
      holder.release(true);
    }
  },
);

describe("in a transaction that scopes share", () => {
  async function openShared() {
    const { store } = await freshStore();
    const ledger = await openLedger(store, { timeoutMs: 120_000 });
    onTestFinished(() => ledger.close());
    const batched = (kind, scope, work) => ledger[kind](scope, work, undefined, async () => {});
    const note = (scope, text) => batched("write", scope, (tx) => tx.append("m", { type: "noted", text }));
    return { store, batched, note };
  }

  test("a large text is stored whole, in a commit of its own", async () => {
    const { store, note } = await openShared();
    const large = "it's a line \\ $1\n".repeat(200_000);
    await Promise.all([note("a", "x"), note("b", large), note("c", "y")]);
    const [a, b, c] = await runSql(store, "select xmin::text as commit, body from events order by scope");
    expect(JSON.parse(b.body).text === large).toBe(true);
    expect(a.commit).toBe(c.commit);
    expect(b.commit).not.toBe(a.commit);
  });

  test.each(["read", "write"])("a value that the server refuses fails only its own %s", async (kind) => {
    const { batched } = await openShared();
    const echo = (scope, text) =>
      batched(kind, scope, ({ connection }) => connection.query("select $1::text", [text]));
    const ends = await Promise.allSettled([echo("a", "x"), echo("b", "\0"), echo("c", "y")]);
    expect(ends.map(({ value, reason }) => value?.[0].text ?? reason.code)).toEqual([
      "x",
      "store_unavailable",
      "y",
    ]);
  });

  test("a row that somebody else has locked holds up only its own scope", async () => {
    const { store, note } = await openShared();
    const holder = await hostPool().connect();
    try {
      const schema = new URL(store).searchParams.get("sprag_schema");
      await holder.query(`begin; insert into ${schema}.events values ('b', 1, 0, 'm', '{}')`);
      const [a, b] = [note("a", "x"), note("b", "y")];
      expect(await a).toBe(1);
      await holder.query("rollback");
      expect(await b).toBe(1);
    } finally {
      holder.release(true);
    }
  });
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
