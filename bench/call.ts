// An allowed, verified, signed call on a SQLite file, beside the least that any durable gate must do.
import { generateKeyPairSync, sign } from "node:crypto";
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import Database from "better-sqlite3";
import { z } from "zod";

// The build is what users run. It is named at run time, because it does not exist when the source is checked.
const { defineEffect, governed, openFirewall }: typeof import("sprag") = await import(
  new URL("../dist/index.js", import.meta.url).href
);

const ROUNDS = 15;
const CALLS_PER_ROUND = 400;
const WARM_UP_ROUNDS = 3;

interface Contender {
  readonly name: string;
  readonly file: string;
  call(): unknown;
  close(): unknown;
}

/** Two commits of one row each with full sync, as a claim and a settlement need, and one Ed25519 signature. */
function floor(file: string): Contender {
  const db = new Database(file);
  db.exec("pragma journal_mode = wal; pragma synchronous = full; create table log (body text)");
  const insert = db.prepare("insert into log values (?)");
  const { privateKey } = generateKeyPairSync("ed25519");
  const body = "x".repeat(1000);
  return {
    name: "floor: two durable commits and one signature",
    file,
    call() {
      insert.run(body);
      insert.run(sign(null, Buffer.from(body), privateKey).toString("base64url"));
    },
    close: () => db.close(),
  };
}

async function sprag(name: string, file: string, budgeted: boolean): Promise<Contender> {
  const refunded = new Map<string, number>();
  const refund = defineEffect({
    type: "payment.refund",
    params: z.object({ order: z.string(), cents: z.number().int().positive() }),
    target: ({ order }) => `order/${order}`,
    read: ({ order }) => ({ paid: true, refundedCents: refunded.get(order) ?? 0 }),
    expect: ({ cents }, before) => ({ refundedCents: before.refundedCents + cents }),
  });
  const firewall = await openFirewall({
    store: file,
    effects: [refund],
    policy: {
      rules: [
        {
          name: "small",
          effect: refund,
          action: "allow",
          when: ({ params, before }) => params.cents <= 5000 && before.paid,
        },
      ],
      limits: budgeted ? [{ name: "daily", effect: refund, max: 1_000_000_000, window: "1d" }] : [],
    },
  });
  const refundOrder = governed(firewall, { tool: "refund_order", effect: refund }, ({ order, cents }) => {
    refunded.set(order, cents);
    return { id: `re_${order}` };
  });
  return {
    name,
    file,
    async call() {
      const order = `A${refunded.size}`;
      const outcome = await refundOrder(
        { order, cents: 900 },
        budgeted ? { mission: order, key: `call_${order}` } : {},
      );
      if (outcome.status !== "verified" || outcome.replayed) throw new Error(`A call was ${outcome.status}.`);
    },
    close: () => firewall.close(),
  };
}

const median = (values: readonly number[]) =>
  values.toSorted((left, right) => left - right)[values.length >> 1] ?? Number.NaN;

const folder = mkdtempSync(join(tmpdir(), "sprag-bench-"));
try {
  const contenders = [
    floor(join(folder, "floor.db")),
    await sprag("governed call: allowed, verified, signed", join(folder, "plain.db"), false),
    await sprag("the same, with a limit, a key and a new mission", join(folder, "budgeted.db"), true),
  ].map((contender) => ({ ...contender, micros: [] as number[] }));

  // Rounds are interleaved, so that a slow moment of the disk falls on all alike.
  for (let round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
    for (const { call, micros } of contenders) {
      const start = performance.now();
      for (let index = 0; index < CALLS_PER_ROUND; index++) await call();
      if (round >= 0) micros.push(((performance.now() - start) * 1000) / CALLS_PER_ROUND);
    }
  }

  console.log(
    `Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}. Medians of ${ROUNDS} rounds of ${CALLS_PER_ROUND} calls.\n`,
  );
  console.log(`${"".padEnd(50)}µs a call   × floor   bytes a call`);
  for (const { name, file, micros, close } of contenders) {
    await close();
    const ratio = median(micros.map((value, round) => value / (contenders[0]?.micros[round] ?? Number.NaN)));
    const bytes = statSync(file).size / ((ROUNDS + WARM_UP_ROUNDS) * CALLS_PER_ROUND);
    console.log(
      name.padEnd(50) +
        median(micros).toFixed(0).padStart(9) +
        ratio.toFixed(2).padStart(10) +
        bytes.toFixed(0).padStart(15),
    );
  }
} finally {
  rmSync(folder, { recursive: true });
}
