import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { verifyChain } from "sprag";
import { expect, onTestFinished, test, vi } from "vitest";
import { findProgram, freePort, serverHome, withSchema } from "../support/postgres.js";
import { openShop } from "../support/shop.js";
import { postgresUrl } from "../support/stores.js";

const program = findProgram("pgbouncer", ["/usr/sbin"]);

/** PgBouncer in transaction mode, which hands its two connections to its clients in turn. */
async function startPooler() {
  const { port: serverPort, password } = new URL(postgresUrl);
  const [home, port] = [serverHome(), await freePort()];
  const config = `
[databases]
postgres = host=127.0.0.1 port=${serverPort} user=postgres password=${password}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = md5
auth_file = users
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1
`;
  writeFileSync(join(home.cwd, "pgbouncer.ini"), config);
  writeFileSync(join(home.cwd, "users"), `"postgres" "${password}"\n`);
  const child = spawn(program, ["pgbouncer.ini"], { ...home, stdio: "ignore" });
  const exited = once(child, "exit");
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await exited;
    rmSync(home.cwd, { recursive: true });
  });
  return Object.assign(new URL(postgresUrl), { port }).href;
}

test("behind PgBouncer, workers create ledgers and keep to a limit, and leave no session state", async (context) => {
  context.skip(
    !program && !process.env.CI,
    "PgBouncer is not installed (on Debian: apt-get install pgbouncer).",
  );
  const url = await startPooler();
  const policy = { default: "allow", limits: [{ name: "five", effect: "payment.refund", max: 5 }] };
  const stores = [withSchema(url), withSchema(url)];
  const probe = async () => {
    const client = new pg.Client({ connectionString: url });
    await client.connect();
    const { rows } = await client
      .query(`select pg_backend_pid() as pid,
        (select count(*) from pg_settings where source = 'session' and name not in ('application_name', 'client_encoding'))
        + (select count(*) from pg_prepared_statements)
        + (select count(*) from pg_locks where locktype = 'advisory' and pid = pg_backend_pid()) as left`)
      .finally(() => client.end());
    return rows[0];
  };
  await vi.waitFor(probe, 30_000);

  // Two ledgers share the connections, so a search path that outlived its transaction would mix them.
  await Promise.all(
    stores.map(async (store) => {
      const desks = await Promise.all([1, 2, 3].map(() => openShop({ store, policy })));
      const outcomes = await Promise.all(
        Array.from({ length: 18 }, (_, index) =>
          desks[index % 3].refundOrder({ orderId: `O${index}`, cents: 1 }),
        ),
      );
      expect(outcomes.filter(({ status }) => status === "verified")).toHaveLength(5);
      const { firewall } = desks[0];
      expect(await verifyChain(firewall.receipts(), { keys: await firewall.publicKeys() })).toMatchObject({
        count: 5,
      });
    }),
  );

  const sessions = [await probe(), await probe()];
  expect(new Set(sessions.map(({ pid }) => pid)).size).toBe(2);
  expect(sessions.map(({ left }) => left)).toEqual(["0", "0"]);
});
