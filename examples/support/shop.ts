// A shop with its own database. It knows nothing of Sprag, and does whatever it is told, as often as it is told.
import Database from "better-sqlite3";

const KINDS = ["address", "refund", "charge", "booking"] as const;
type Kind = (typeof KINDS)[number];

export interface Shop {
  add(kind: Kind, order: string, value: string | number): string;
  /** The addresses, amounts or days that an order has had, oldest first. */
  list(kind: Kind, order: string): (string | number)[];
  /** Everything that the shop has done, by kind. */
  tally(): Record<string, unknown[]>;
}

export function openShop(file: string): Shop {
  const db = new Database(file);
  db.exec("CREATE TABLE IF NOT EXISTS entries (kind TEXT NOT NULL, order_id TEXT NOT NULL, value NOT NULL)");
  const ofOrder = db.prepare<[Kind, string], string | number>(
    "SELECT value FROM entries WHERE kind = ? AND order_id = ?",
  );
  const ofKind = db.prepare("SELECT value FROM entries WHERE kind = ?");
  return {
    add(kind, order, value) {
      return `${kind} ${db.prepare("INSERT INTO entries VALUES (?, ?, ?)").run(kind, order, value).lastInsertRowid}`;
    },
    list: (kind, order) => ofOrder.pluck().all(kind, order),
    tally: () => Object.fromEntries(KINDS.map((kind) => [kind, ofKind.pluck().all(kind)])),
  };
}
