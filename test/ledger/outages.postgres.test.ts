import { once } from "node:events";
import { inspect } from "node:util";
import pg from "pg";
import { openLedger, postgresLedger } from "sprag/ledger";
import { expect, onTestFinished, test, vi } from "vitest";
import { runSql, startPostgres } from "../support/postgres.js";
import { gate, openShop } from "../support/shop.js";
import { all, freshStore, open } from "../support/stores.js";
import { startRelay } from "./relay.js";
import { workerStarter } from "./workers.js";

const startWorker = workerStarter();

const order = (orderId) => ({ orderId, cents: 900 });
const unavailable = { code: "store_unavailable" };

test("a crash loses no commit where the default is not to wait for one, and the firewall outlives it", async () => {
  // Nothing but a commit that waits writes the log, within this test's time.
  const server = await startPostgres({
    synchronous_commit: "off",
    wal_writer_delay: "10s",
    bgwriter_lru_maxpages: 0,
    fsync: "off",
  });
  onTestFinished(server.destroy);
  const { refundOrder, shop } = await openShop({ store: server.url });
  const { attemptId } = await refundOrder(order("A1"));

  await server.stop();
  const error = await refundOrder(order("A2")).catch((thrown) => thrown);
  expect(error).toMatchObject(unavailable);
  expect(inspect(error, { depth: null })).not.toContain(new URL(server.url).password);
  expect(shop.calls).toBe(1);

  await server.start();
  expect(await refundOrder(order("A1"))).toMatchObject({ status: "verified", replayed: true, attemptId });
  expect((await refundOrder(order("A2"))).status).toBe("verified");
  expect(shop.calls).toBe(2);
});

test("a silent server fails calls closed, and the same firewall works when it answers again", async () => {
  const { store } = await freshStore();
  await open({ store });
  const relay = await startRelay(store);
  const ledger = await openLedger(relay.url, { timeoutMs: 2000 });
  onTestFinished(() => ledger.close());
  const { refundOrder, firewall, shop } = await openShop({ store: ledger });

  relay.silent = true;
  const calls = Array.from({ length: 30 }, (_, index) =>
    index % 2 ? refundOrder(order(`O${index}`)) : firewall.note("x"),
  );
  for (const { reason } of await Promise.allSettled(calls)) expect(reason).toMatchObject(unavailable);
  expect(shop.calls).toBe(0);

  relay.silent = false;
  // A connection that was begun in the silence may fail one more call.
  await vi.waitFor(() => firewall.note("back"), 30_000);
  expect((await refundOrder(order("A1"))).status).toBe("verified");
});

test("a connection that is ended, idle or inside a transaction, ends only that transaction", async () => {
  const { store } = await freshStore();
  const schema = new URL(store).searchParams.get("sprag_schema");
  const pool = new pg.Pool({ connectionString: store, application_name: schema });
  onTestFinished(() => pool.end());
  const ledger = await postgresLedger(pool, { schema });
  const terminate = () =>
    runSql(
      store,
      `select pg_terminate_backend(pid, 30000) from pg_stat_activity where application_name = '${schema}'`,
    );
  const note = (tx) => tx.append("m", { type: "noted", text: "x" });

  await terminate();
  await vi.waitUntil(() => pool.totalCount === 0, 30_000);
  await expect(ledger.write("default", (tx) => note(tx).then(terminate))).rejects.toMatchObject(unavailable);
  expect(await ledger.write("default", note)).toBe(1);
});

test("a worker that freezes with a scope locked loses it, and commits nothing when it wakes", async () => {
  const { store } = await freshStore();
  const firewall = await open({ store });
  const { child, go } = await startWorker({ store, timeoutMs: 3000, freeze: true });
  const ended = go();
  await once(child.stdout, "data");
  await firewall.note("after");
  child.kill("SIGCONT");
  expect(await ended).toBe("store_unavailable");
  expect(await all(firewall.history())).toMatchObject([{ text: "after" }]);
});

test("a worker that freezes halfway through sending its writes loses the scope's lock too", async () => {
  const { store } = await freshStore();
  const other = await openLedger(store, { timeoutMs: 3000 });
  onTestFinished(() => other.close());
  const relay = await startRelay(store);
  const frozen = await openLedger(relay.url, { timeoutMs: 120_000 });
  onTestFinished(() => frozen.close());
  const note = (text) => (tx) =>
    tx
      .append("m", { type: "noted", text })
      .then(() => tx.append("m", { type: "noted", text: `${text} end` }));

  const stalled = relay.stallAt("first end");
  const lost = frozen.write("default", note("first")).catch((error) => error);
  await stalled;
  expect(await other.write("default", note("second"))).toBe(2);
  expect(await lost).toMatchObject(unavailable);
});

test("a pause of the event loop that outlasts a shared transaction loses no tenant's result", async () => {
  const ledger = await openLedger((await freshStore()).store, { timeoutMs: 1500 });
  onTestFinished(() => ledger.close());
  const { refundOrder, shop } = await openShop({ store: ledger });
  const [apply, release] = [shop.behave, gate()];
  let started = 0;
  shop.behave = (attempt) => {
    started++;
    return release.promise.then(() => apply(attempt));
  };
  const calls = Array.from({ length: 8 }, (_, index) =>
    refundOrder(order(`O${index}`), { scope: `t${index}` }),
  );
  await vi.waitUntil(() => started === 8, 30_000);

  const query = pg.Client.prototype.query;
  const spy = vi.spyOn(pg.Client.prototype, "query").mockImplementation(function (...given) {
    spy.mockRestore();
    setImmediate(() => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1700));
    return query.apply(this, given);
  });
  release.open();
  expect((await Promise.all(calls)).map(({ status }) => status)).toEqual(Array(8).fill("verified"));
});
