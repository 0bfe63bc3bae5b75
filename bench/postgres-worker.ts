// One contender of bench/postgres.ts. Each has a process of its own, because DBOS's async context would slow
// the other's promises. It is sent a `Round`, and answers with its calls a second.
import { z } from "zod";

export interface Round {
  readonly calls: number;
  readonly atOnce: number;
  readonly scopes: number;
}

type Call = (order: string, scope: string) => Promise<void>;

const refunded = new Map<string, number>();

function pay(order: string, cents: number): { id: string } {
  refunded.set(order, cents);
  return { id: `re_${order}` };
}

async function sprag(store: string, budgeted: boolean): Promise<Call> {
  // The build is what users run. It is named at run time, because it does not exist when the source is checked.
  const built = (name: string) => import(new URL(`../dist/${name}.js`, import.meta.url).href);
  const { defineEffect, governed, openFirewall }: typeof import("sprag") = await built("index");
  const { generateSigningKey }: typeof import("sprag/receipts") = await built("receipts");
  const refund = defineEffect({
    type: "payment.refund",
    params: z.object({ order: z.string(), cents: z.number().int().positive() }),
    target: ({ order }) => `order/${order}`,
    read: ({ order }) => ({ paid: true, refundedCents: refunded.get(order) ?? 0 }),
    expect: ({ cents }, before) => ({ refundedCents: before.refundedCents + cents }),
  });
  const firewall = await openFirewall({
    store,
    signingKey: generateSigningKey(),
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
      limits: budgeted ? [{ name: "daily", effect: refund, max: 1_000_000_000, window: "1d" }] : undefined,
    },
  });
  const refundOrder = governed(firewall, { tool: "refund_order", effect: refund }, ({ order, cents }) =>
    pay(order, cents),
  );
  return async (order, scope) => {
    const context = budgeted ? { scope, mission: order, key: `call_${order}` } : { scope };
    const outcome = await refundOrder({ order, cents: 900 }, context);
    if (outcome.status !== "verified" || outcome.replayed) throw new Error(`A call was ${outcome.status}.`);
  };
}

async function dbos(url: string): Promise<Call> {
  const { DBOS } = await import("@dbos-inc/dbos-sdk");
  const refundOrder = DBOS.registerWorkflow(
    (order: string, cents: number) => DBOS.runStep(async () => pay(order, cents), { name: "pay" }),
    { name: "refundOrder" },
  );
  // The same number of connections as Sprag's pool has.
  DBOS.setConfig({ name: "bench", systemDatabaseUrl: url, systemDatabasePoolSize: 10, logLevel: "error" });
  await DBOS.launch();
  return async (order) => {
    const { id } = await refundOrder(order, 900);
    if (id !== `re_${order}`) throw new Error(`A workflow returned ${id}.`);
  };
}

const [kind, url = ""] = process.argv.slice(2);
const call = await (kind === "dbos" ? dbos(url) : sprag(url, kind === "budgeted"));
let orders = 0;

process.on("message", async ({ calls, atOnce, scopes }: Round) => {
  const last = orders + calls;
  const start = performance.now();
  await Promise.all(
    Array.from({ length: atOnce }, async () => {
      while (orders < last) await call(`A${++orders}`, `tenant-${orders % scopes}`);
    }),
  );
  process.send?.((calls * 1000) / (performance.now() - start));
});
process.on("disconnect", () => process.exit());
process.send?.(0);
