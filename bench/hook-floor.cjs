// The least that a hook with a ledger does: it reads its event, signs it, and commits one row with full sync.
const { generateKeyPairSync, sign } = require("node:crypto");
const { readFileSync } = require("node:fs");
const Database = require("better-sqlite3");

const signature = sign(null, readFileSync(0), generateKeyPairSync("ed25519").privateKey);
const db = new Database(process.argv[2]);
db.exec(
  "pragma journal_mode = wal; pragma synchronous = full; create table if not exists events (signature)",
);
db.prepare("insert into events values (?)").run(signature);
db.close();
