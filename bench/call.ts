// An allowed, verified, signed call on a SQLite file, beside the least that any durable gate must do.
import { generateKeyPairSync, sign } from "node:crypto";
import { statSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { openDesk } from "./desk.js";
import { heading, interleaved, median, microsACall, ratio, scratchFolder } from "./rounds.js";

const ROUNDS = { rounds: 15, warmUp: 5 };
const CALLS_A_ROUND = 512;

interface Contender {
  readonly name: string;
  readonly file: string;
  readonly round: () => Promise<number>;
  close(): unknown;
}

const folder = scratchFolder();

/** Two commits of one row each with full sync, as a claim and a settlement need, and one Ed25519 signature. */
function floor(): Contender {
  const file = join(folder, "floor.db");
  const db = new Database(file);
  db.exec("pragma journal_mode = wal; pragma synchronous = full; create table log (body text)");
  const insert = db.prepare("insert into log values (?)");
  const { privateKey } = generateKeyPairSync("ed25519");
  const body = "x".repeat(1000);
  const call = () => {
    insert.run(body);
    insert.run(sign(null, Buffer.from(body), privateKey).toString("base64url"));
  };
  return { name: "The floor", file, round: () => microsACall(call, CALLS_A_ROUND), close: () => db.close() };
}

async function sprag(name: string, atOnce: number, limited: boolean): Promise<Contender> {
  const file = join(folder, `${atOnce}-${limited}.db`);
  const desk = await openDesk({ store: file }, { limited });
  let orders = 0;
  const call = () => {
    const order = `A${orders++}`;
    return desk.verified(order, limited ? { mission: order, key: `call_${order}` } : {});
  };
  return { name, file, round: () => microsACall(call, CALLS_A_ROUND, atOnce), close: desk.firewall.close };
}

const contenders = [
  floor(),
  await sprag("One at a time", 1, false),
  await sprag("One at a time, with a limit, a key and a new mission", 1, true),
  await sprag("64 at once", 64, false),
  await sprag("64 at once, with a limit, a key and a new mission", 64, true),
];
const micros = await interleaved(
  contenders.map(({ round }) => round),
  ROUNDS,
);
for (const { close } of contenders) await close();

heading(`A call on SQLite. Medians of ${ROUNDS.rounds} rounds of ${CALLS_A_ROUND} calls.`);
const calls = (ROUNDS.rounds + ROUNDS.warmUp) * CALLS_A_ROUND;
const rows = contenders.map(({ name, file }, place) => [
  name,
  {
    "µs a call": Math.round(median(micros[place] ?? [])),
    "× floor": ratio(micros[place] ?? [], micros[0] ?? []),
    "bytes a call": Math.round(statSync(file).size / calls),
  },
]);
console.table(Object.fromEntries(rows));
