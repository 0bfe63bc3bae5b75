// One contender of bench/postgres.ts.
import { serveLoads } from "./contender.js";
import { built, openDesk } from "./desk.js";

const [kind, url = ""] = process.argv.slice(2);

if (kind === "dbos") {
  const { DBOS } = await import("@dbos-inc/dbos-sdk");
  const refundOrder = DBOS.registerWorkflow(
    (order: string, cents: number) =>
      DBOS.runStep(async () => ({ id: `re_${order}`, cents }), { name: "pay" }),
    { name: "refundOrder" },
  );
  // The same number of connections as Sprag's pool has.
  DBOS.setConfig({ name: "bench", systemDatabaseUrl: url, systemDatabasePoolSize: 10, logLevel: "error" });
  await DBOS.launch();
  serveLoads(async (order) => {
    const { id } = await refundOrder(order, 900);
    if (id !== `re_${order}`) throw new Error(`A workflow returned ${id}.`);
  });
} else {
  const limited = kind === "limited";
  const { generateSigningKey } = await built<typeof import("sprag/receipts")>("receipts");
  const desk = await openDesk({ store: url, signingKey: generateSigningKey() }, { limited });
  serveLoads((order, scope) =>
    desk.verified(order, limited ? { scope, mission: order, key: `call_${order}` } : { scope }),
  );
}
