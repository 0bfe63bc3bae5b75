// Filtered lists of requests, and what needs attention, on a ledger with many requests beside one with 100.
// Usage: node --import tsx bench/inbox.ts [requests] [sqlite|postgres]
import { join } from "node:path";
import { z } from "zod";
import { startPostgres, withSchema } from "../test/support/postgres.js";
import { sprag } from "./desk.js";
import { heading, interleaved, median, microsACall, ratio, scratchFolder } from "./rounds.js";

const [FEW, MANY] = [100, Number(process.argv[2] ?? 100_000)];
const STORES = process.argv[3] ? [process.argv[3]] : ["sqlite", "postgres"];
const REQUESTS_A_SCOPE = 100;
/** Every list gives this many, on either ledger. */
const FOUND = 5;
const ROUNDS = { rounds: 15, warmUp: 3 };
const EACH_ROUND = 20;

const define = (type: string) =>
  sprag.defineEffect({
    type,
    params: z.object({ order: z.string(), customer: z.string(), cents: z.number() }),
    target: ({ order }) => `order/${order}`,
    describe: ({ order, customer, cents }) => `Return ${cents} cents to ${customer} for order ${order}`,
  });
const effects = {
  common: define("payment.refund"),
  rare: define("credit.issue"),
  brief: define("offer.send"),
};

/** Half of the requests are in the scope that is listed, so that the scope alone does not narrow a search. */
async function fill(store: string, size: number) {
  let now = Date.now();
  const firewall = await sprag.openFirewall({
    store,
    signingKey: sprag.generateSigningKey(),
    now: () => now,
    effects: Object.values(effects),
    policy: {
      admins: ["lena"],
      rules: [
        { name: "common", effect: effects.common, action: "ask", approvers: ["bob"] },
        { name: "rare", effect: effects.rare, action: "ask", approvers: ["ana"] },
        { name: "brief", effect: effects.brief, action: "ask", expires: "1m" },
      ],
      breakers: [{ name: "shop", effect: effects.common, failures: 5, coolDown: "1m" }],
    },
  });
  const toolOf = (effect: typeof effects.common) =>
    sprag.governed(firewall, { tool: effect.type, effect }, () => undefined);
  const [common, rare, brief] = [toolOf(effects.common), toolOf(effects.rare), toolOf(effects.brief)];

  let made = 0;
  const others = Math.max(1, size / REQUESTS_A_SCOPE - 1);
  const askCommon = (n = made++) =>
    common(
      { order: `A${n}`, customer: `Customer ${n}`, cents: 9000 },
      { scope: n % 2 === 0 ? "default" : `tenant-${(n >> 1) % others}`, mission: "desk" },
    );
  await microsACall(askCommon, size - 3 * FOUND, 64);
  for (let n = 0; n < FOUND; n++) {
    await rare({ order: "Z1", customer: "Ada", cents: n }, { mission: "ticket-7" });
    await common({ order: `Y${n}`, customer: "Zoë", cents: n }, { mission: "desk" });
    await brief({ order: "Z2", customer: "Ada", cents: n }, { scope: `tenant-${n}` });
  }
  now += 120_000;

  const [ana, bob] = [sprag.owner(firewall, "ana"), sprag.owner(firewall, "bob")];
  const lists = {
    "pending, by mission": () => ana.pending({ mission: "ticket-7" }),
    "pending, by effect": () => ana.pending({ effect: effects.rare }),
    "pending, by a glob": () => ana.pending({ effect: "credit.*" }),
    "pending, by target": () => ana.pending({ target: "order/Z1" }),
    "pending, by search": () => ana.pending({ search: "zoë" }),
    "pending, mine": () => ana.pending({ mine: true }),
    "pending, one rare word among common filters": () =>
      bob.pending({ mission: "desk", mine: true, search: "return zoë" }),
    "attention, in all scopes": () => firewall.attention({ allScopes: true }),
  };
  return { firewall, lists };
}

const timed = (list: () => Promise<readonly unknown[]>) => () =>
  microsACall(async () => {
    const { length } = await list();
    if (length !== FOUND) throw new Error(`A list has ${length} entries, and not ${FOUND}.`);
  }, EACH_ROUND);

const folder = scratchFolder();
for (const kind of STORES) {
  // Only reads are timed, so the server need not sync.
  const server = kind === "postgres" ? await startPostgres({ fsync: "off" }) : undefined;
  const storeOf = (name: string) => (server ? withSchema(server.url) : join(folder, name));
  const [few, many] = [await fill(storeOf("few.db"), FEW), await fill(storeOf("many.db"), MANY)];
  const table: Record<string, object> = {};
  for (const name of Object.keys(few.lists) as (keyof typeof few.lists)[]) {
    const [small = [], large = []] = await interleaved(
      [timed(few.lists[name]), timed(many.lists[name])],
      ROUNDS,
    );
    table[name] = {
      [`µs with ${FEW}`]: Math.round(median(small)),
      [`µs with ${MANY}`]: Math.round(median(large)),
      ratio: ratio(large, small),
    };
  }
  heading(`Lists of ${FOUND} on ${kind}. Medians of ${ROUNDS.rounds} rounds of ${EACH_ROUND}.`);
  console.table(table);
  await Promise.all([few.firewall.close(), many.firewall.close()]);
  server?.destroy();
}
