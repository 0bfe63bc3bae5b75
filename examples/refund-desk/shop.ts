// A small HTTP shop with its own database. It knows nothing of Sprag, and pays out every refund that it is sent.
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import Database from "better-sqlite3";

export interface Shop {
  readonly url: string;
  /** Runs when a refund is in the database, and before its reply is sent. */
  beforeReply?: () => Promise<unknown>;
  /** How many refunds each order has had. */
  tally(): { order: string; refunds: number; cents: number }[];
  close(): Promise<void>;
}

export async function startShop(file: string): Promise<Shop> {
  const db = new Database(file);
  db.exec(`
    CREATE TABLE orders (id TEXT PRIMARY KEY, paid_cents INTEGER NOT NULL);
    CREATE TABLE refunds (id INTEGER PRIMARY KEY, order_id TEXT NOT NULL REFERENCES orders, cents INTEGER NOT NULL);
    CREATE VIEW totals AS
      SELECT orders.id, paid_cents, count(cents) AS refunds, coalesce(sum(cents), 0) AS cents
      FROM orders LEFT JOIN refunds ON order_id = orders.id GROUP BY orders.id;
    INSERT INTO orders VALUES ('A1', 2500), ('B2', 24000), ('C3', 48000), ('D4', 6000), ('E5', 3000);
  `);

  async function answer(request: IncomingMessage): Promise<unknown> {
    const { pathname, searchParams } = new URL(request.url ?? "/", shop.url);
    switch (`${request.method} ${pathname}`) {
      case "GET /order":
        return db
          .prepare("SELECT paid_cents AS paidCents, cents AS refundedCents FROM totals WHERE id = ?")
          .get(searchParams.get("id"));
      case "POST /refunds": {
        const insert = db.prepare("INSERT INTO refunds (order_id, cents) VALUES (:order, :cents)");
        const { lastInsertRowid } = insert.run(await json(request));
        await shop.beforeReply?.();
        return { ok: true, refund: lastInsertRowid };
      }
      // A retired endpoint that still says yes.
      case "POST /legacy/refunds":
        return { ok: true };
    }
  }

  const server = createServer((request, response) => {
    answer(request).then(
      (body) => response.writeHead(body ? 200 : 404).end(JSON.stringify(body ?? "Not found")),
      (error) => response.writeHead(400).end(JSON.stringify(String(error))),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const shop: Shop = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    tally: () =>
      db
        .prepare<[], ReturnType<Shop["tally"]>[number]>('SELECT id AS "order", refunds, cents FROM totals')
        .all(),
    async close() {
      await once(server.close(), "close");
      db.close();
    },
  };
  return shop;
}
